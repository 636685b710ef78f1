"""Why each episode ended as it did, in one word."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from navarena_gym.core.protocols import SUBTASK_STOP, Action

_STUCK_STEPS, _STUCK_RADIUS = 50, 0.5
GAVE_UP = "The agent gave up: "  # How the warning of such an episode begins.

OUTCOMES = {
    "success": "It reached the goal.",
    "stopped_too_far": "It ended the episode too far from the goal.",
    "missed_goals": "It ended the episode without having reached all of its goals.",
    "never_stopped": "It was at the goal when the budget ended, but had not stopped.",
    "stuck": f"The budget ended, and its last {_STUCK_STEPS} steps stayed within {_STUCK_RADIUS} m.",
    "out_of_steps": "The budget ended while it was still on its way.",
    "gave_up": "It gave up without stopping, as a language model does that runs out of turns.",
    "unreachable": "There is no way from the start to the goal.",
    "error": "The agent raised an error.",
    "not_scored": "The episode has no measure of success.",
}
# An episode that could not be solved, or not be scored, says less about the agent than any miss does.
_SEVERITY = {"error": 0, "unreachable": 2, "not_scored": 3, "success": 4}
_MISS = 1


def outcome_of(record: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """Return which of `OUTCOMES` an episode had, under the protocol that `results.json` has as its `settings`."""
    if record["error"]:
        return "error"
    if "success" not in record["metrics"]:
        return "not_scored"
    if record["metrics"]["success"] >= 1:
        return "success"
    if record["unreachable"]:
        return "unreachable"
    if any(warning.startswith(GAVE_UP) for warning in record.get("warnings", ())):
        return "gave_up"
    if not _ran_out(record, settings):
        return "missed_goals" if record.get("goal_count", 1) > 1 else "stopped_too_far"
    if (distance := record["distances"][-1]) is not None and distance < settings["success_distance"]:
        return "never_stopped"
    last = np.array(record["positions"][-_STUCK_STEPS - 1 :])
    is_stuck = len(last) > _STUCK_STEPS and np.linalg.norm(last - last[-1], axis=1).max() <= _STUCK_RADIUS
    return "stuck" if is_stuck else "out_of_steps"


def count_outcomes(rows: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """Return how many of `rows` had each outcome, in the order of `OUTCOMES` and without those that none had."""
    counts = Counter(row["outcome"] for row in rows)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}


def goals_reached(record: Mapping[str, Any]) -> int:
    """Return how many of its goals the episode of `record` reached."""
    if record["outcome"] == "success":
        return max(record["goal_count"], 1)
    return sum(bool(goal["success"]) for goal in record["given_goals"])


def worst_first(record: Mapping[str, Any]) -> tuple[float, ...]:
    """Return a sort key for `record`: errors, then misses from the farthest, and at last successes from the longest."""
    metrics = record["metrics"]
    scores = metrics.get("success", 0), metrics.get("spl", 0), -metrics.get("distance_to_goal", 0)
    return _SEVERITY.get(record["outcome"], _MISS), *scores


def _ran_out(record: Mapping[str, Any], settings: Mapping[str, Any]) -> bool:
    """A task may also end an episode by a rule of its own, before the budget does."""
    actions = record["actions"]
    if actions and actions[-1] in (Action.STOP, SUBTASK_STOP):
        return False
    return len(actions) >= min(record["max_steps"], settings.get("max_moves") or np.inf)
