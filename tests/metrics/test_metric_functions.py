import json
import math
from pathlib import Path

import pytest

from navarena_gym.benchmark import evaluate
from navarena_gym.core.errors import SettingError
from navarena_gym.metrics import create_default_registry
from navarena_gym.metrics.metric import PackMetric

R2R = "NavArena/R2R-CE-v0"
METRICS = """
def turns(trajectory):
    trajectory.positions[:] = 0
    return {"left_turns": (trajectory.actions == 2).sum(), "nothing": float("nan")}
def start(trajectory):
    return {"start_x": trajectory.positions[0, 0]}
def bare(trajectory):
    return 1.0
"""


@pytest.mark.parametrize("on_arrival", [False, True])
def test_the_navigation_pack_agrees_with_the_environment(make_r2r, on_arrival):
    at_start = make_r2r().reset(options={"episode_id": "0"})[1]["distance_to_goal"]
    env = make_r2r(success_distance=at_start - 0.3, success_on_arrival=on_arrival)
    env.reset(options={"episode_id": "0"})
    for _ in range(3):
        for name in ("success", "spl", "soft_spl", "sdtw"):
            metric = PackMetric(create_default_registry().get(name), 0.25)
            assert metric(env.trajectory) == {name: pytest.approx(env.evaluate()[name])}
        if env.evaluate()["success"]:
            break
        env.step(1)
    assert env.evaluate()["success"] == on_arrival


def test_a_function_of_a_trajectory_is_a_metric_in_eval_and_in_score(navarena, data_root):
    Path("mine.py").write_text(METRICS)
    flags = [f"--metric=mine.py:{name}" for name in ("turns", "start", "bare")]
    source = ("eval", "--env", R2R, "--data-root", data_root, "--agent-class", "Random")
    output = navarena(*source, *flags, "--output-dir", "direct")
    assert "left_turns" in output and "nothing has no value" in output and "must return a dictionary" in output
    navarena(*source, "--output-dir", "plain")
    navarena("score", "plain", *flags, "--output-dir", "later")
    lines = Path("direct/episodes.jsonl").read_text()
    assert lines == Path("later/episodes.jsonl").read_text()
    for record in map(json.loads, lines.splitlines()):
        assert (record["metrics"]["left_turns"], record["metrics"]["start_x"]) == (record["actions"].count(2), 1.5)
    assert "Did you mean 'turns'" in navarena("score", "plain", "--metric", "mine.py:turn", status=1)


def test_functions_are_passed_from_python_and_may_not_replace_a_metric(data_root):
    source = {"env_args": {"data_root": data_root}, "num_episodes": 1}
    results = evaluate(R2R, "Random", "a", metrics=[lambda _: {"e": math.e}, lambda _: {"pi": math.pi}], **source)
    assert (results["metrics"]["e"]["mean"], results["metrics"]["pi"]["mean"]) == (math.e, math.pi)
    with pytest.raises(SettingError, match=r"built-in one.*: spl"):
        evaluate(R2R, "Random", "b", metrics=[lambda _: {"spl": 1}], **source)
