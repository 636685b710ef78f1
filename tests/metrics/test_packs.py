import json
import math
from pathlib import Path

import numpy as np
import pytest
import robometrics
from robometrics.registry import create_default_registry as robometrics_registry

from navarena_gym.core.errors import SettingError
from navarena_gym.metrics import Evaluator, MetricRegistry, create_default_registry, load_pack

PATH, REFERENCE = [[0, 0], [1, 0], [2, 1]], [[0, 0], [1, 0], [2, 0]]
FOREIGN_PACK = """
import numpy as np
from robometrics import MetricResult

def sideways(pred, gt, scale=1.0):
    '''How far aside it ends.'''
    return MetricResult("ignored", scale * abs(pred[-1, 1] - gt[-1, 1]), unit="m")

METRIC_PACK = [
    {"name": "Side-Error", "fn": sideways, "category": "Own", "required_inputs": ("pred", "gt"),
     "default_kwargs": {"scale": 2.0}, "aliases": ("aside",)},
    {"name": "stride_score", "fn": lambda traj: np.diff(traj, axis=0), "category": "Own", "required_inputs": ("traj",)},
    {"name": "timed", "fn": lambda dt: dt, "category": "Own", "required_inputs": ("dt",)},
    {"name": "picky", "fn": lambda: 1, "category": "Own", "compatibility": lambda inputs: False},
]
"""


def entry(name, **more):
    return {"name": name, "fn": lambda: 1.0, "category": "x", **more}


def test_a_robometrics_pack_gives_what_it_does_there(monkeypatch):
    Path("foreign_pack.py").write_text(FOREIGN_PACK)
    monkeypatch.syspath_prepend(Path.cwd())
    ours, theirs = MetricRegistry(), robometrics.MetricRegistry()
    load_pack("foreign_pack", ours)
    robometrics.load_pack("foreign_pack", theirs)
    for more in (
        {},
        {"scale": 3, "dt": 0.1},
        {"metric_kwargs": {"aside": {"scale": 5}}, "thresholds": {"aside": 1, "stride_score": 1}},
    ):
        results = (
            kind(registry).evaluate(prediction=np.array(PATH), ground_truth=np.array(REFERENCE), **more)
            for kind, registry in ((Evaluator, ours), (robometrics.Evaluator, theirs))
        )
        first, second = ([(one.name, one.value, one.unit, one.passed) for one in result.results] for result in results)
        assert first == second


def test_our_pack_and_results_load_in_robometrics():
    registry = robometrics_registry()
    robometrics.load_pack("navarena_gym.metrics.navigation_pack", registry)
    inputs = {
        "prediction": PATH,
        "ground_truth": REFERENCE,
        "distances": [2, 1, 1],
        "stopped": True,
        "success_distance": 3,
    }
    theirs = robometrics.Evaluator(registry).evaluate(metrics=["spl", "ndtw"], **inputs)
    assert [one.value for one in theirs.results] == pytest.approx([2 / (1 + 2**0.5), math.exp(-1 / 9)])
    ours = Evaluator().evaluate(metrics=["spl", "ndtw"], **inputs)
    assert [one.value for one in robometrics.EvaluationResult.from_json(ours.to_json()).results] == [
        one.value for one in theirs.results
    ]


def test_a_bare_trajectory_as_markdown():
    result = Evaluator().evaluate(prediction=REFERENCE, ground_truth=REFERENCE, thresholds={"ndtw": 0.9})
    assert result.to_markdown().splitlines()[2:] == ["| Ndtw | 1 | - | True | 0.9 |", "| Ndtw Exact | 1 | - | - | - |"]
    assert "spl" in result.metadata["skipped_metrics"]


def test_a_named_metric_without_its_inputs_is_nan_and_says_why():
    result = Evaluator().evaluate(prediction=PATH, metrics="spl")
    assert math.isnan(result.results[0].value) and "distances" in result.results[0].metadata["error"]
    assert json.loads(result.to_json())["results"][0]["value"] is None


@pytest.mark.parametrize("path", [[], [[0, np.nan]], [[1, 2], [3]], [1, 2], None])
def test_a_bad_trajectory_is_refused(path):
    with pytest.raises(SettingError):
        Evaluator().evaluate(prediction=path)


@pytest.mark.parametrize(
    "bad", [entry("SPL"), entry("b", aliases=["sr"]), entry("b", fn=3), entry("b", aliases="bb"), {"name": "b"}]
)
def test_a_bad_pack_registers_nothing(bad):
    registry = create_default_registry()
    with pytest.raises(SettingError):
        registry.register_many([entry("good"), bad])
    with pytest.raises(KeyError):
        registry.get("good")


def test_listing_and_describing(navarena):
    Path("pack.py").write_text(FOREIGN_PACK)
    assert "How far aside it ends." in navarena("metrics", "list", "--pack", "pack.py")
    assert json.loads(navarena("metrics", "describe", "NE", "--format", "json"))["higher_is_better"] is False
    assert "Did you mean 'ndtw'" in navarena("metrics", "describe", "ndwt", status=1)


def test_a_misspelt_key_is_refused_and_a_packs_own_is_not():
    entry = {"fn": len, "category": "mine"}
    with pytest.raises(SettingError, match="Did you mean 'higher_is_better'"):
        MetricRegistry().register("gain", **entry, higher_is_beter=True)
    with pytest.warns(UserWarning, match="unknown key 'author'"):
        MetricRegistry().register("gain", **entry, author="me")
