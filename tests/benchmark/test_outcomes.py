import json
import shutil
from pathlib import Path

import pytest

from navarena_gym.benchmark.agents.calling import error_summary
from navarena_gym.benchmark.results.outcomes import outcome_of
from navarena_gym.benchmark.results.summary import format_number

WALKING = [[0.25 * step, 0, 0] for step in range(61)]
OUT_OF_STEPS = {
    **{"error": None, "metrics": {"success": 0.0}, "unreachable": False, "max_steps": 60},
    **{"actions": [1] * 60, "positions": WALKING, "distances": [9.0] * 61},
}


@pytest.mark.parametrize(
    ("expected", "changes"),
    [
        ("out_of_steps", {}),
        ("success", {"metrics": {"success": 1.0}}),
        ("stopped_too_far", {"actions": [1] * 59 + [0]}),
        ("stopped_too_far", {"actions": [1] * 59 + [6], "metrics": {"success": 0.8}}),
        ("stopped_too_far", {"max_steps": 500}),
        ("never_stopped", {"distances": [9.0] * 60 + [0.9], "positions": WALKING[:1] * 61}),
        ("stuck", {"positions": WALKING[:10] + WALKING[10:12] * 25 + WALKING[12:13]}),
        ("out_of_steps", {"positions": WALKING[:14] + WALKING[14:15] * 47}),
        ("out_of_steps", {"positions": WALKING[:1] * 21, "actions": [2] * 20, "max_steps": 20}),
        ("gave_up", {"max_steps": 500, "warnings": ["The agent gave up: it was lost"]}),
        ("unreachable", {"unreachable": True, "distances": [None] * 61}),
        ("error", {"error": "ValueError", "metrics": {"success": 1.0}}),
        ("not_scored", {"metrics": {"coverage": 3.0}}),
    ],
)
def test_each_outcome(expected, changes):
    assert outcome_of(OUT_OF_STEPS | changes, {"success_distance": 1.0}) == expected


def test_a_run_of_the_first_release_is_given_its_outcomes(navarena):
    shutil.copytree(Path(__file__).parents[1] / "stored/run_1", "old")
    assert "Outcomes: " in navarena("score", "old", "--output-dir", "new")
    results = json.loads(Path("new/results.json").read_text())
    assert sum(results["outcomes"].values()) == results["episodes"]
    assert results["outcomes"].get("success", 0) / results["episodes"] == results["metrics"]["success"]["mean"]


def test_an_errors_summary_is_its_type_and_whole_message():
    frames = 'Traceback (most recent call last):\n  File "a.py", line 1, in act\n    ask()\n'
    error = f"{frames}KeyError: 1\n\nDuring handling:\n\n{frames}ValueError: {{\n  'code': 429\n}}\n"
    assert error_summary(error) == "ValueError: {\n  'code': 429\n}"
    assert (
        error_summary(f"{frames}OSError: It failed:\n{error}") == "OSError: It failed:\nValueError: {\n  'code': 429\n}"
    )
    assert error_summary("The worker died.") == "The worker died."


def test_numbers_are_neither_hidden_nor_in_powers_of_ten():
    assert [format_number(one) for one in (1000, 0.00028, 0, 0.5)] == ["1,000", "0.00028", "0.000", "0.500"]
