"""The navigation metrics as a pack. It also loads into RoboMetrics, so no name is one of its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.protocols import Action
from navarena_gym.metrics.dtw import exact_dtw, fast_dtw
from navarena_gym.metrics.navigation import navigation_metrics, normalized_dtw
from navarena_gym.metrics.trajectory import Trajectory

_ANDERSON = "Anderson et al., On Evaluation of Embodied Navigation Agents, 2018"
_ILHARCO = "Ilharco et al., General Evaluation for Instruction Conditioned Navigation using Dynamic Time Warping, 2019"


def _navigation_entry(name: str, description: str, reference: str, *aliases: str, unit: str = "") -> dict[str, Any]:
    def score(
        trajectory: ArrayLike, distances: ArrayLike, stopped: bool, success_distance: float, **more: Any
    ) -> float:
        positions, goal = np.asarray(trajectory, float), more.get("goal")
        unused, last_action = np.zeros(len(positions)), Action.STOP if stopped else Action.FORWARD
        episode = Trajectory(
            positions=positions,
            headings=unused,
            tilts=unused,
            distances=np.asarray(distances, float),
            actions=np.array([last_action] if stopped or len(positions) > 1 else [], int),
            collisions=unused,
            goals=positions[-1:] + np.inf if goal is None else np.asarray(goal, float)[None],
            success_distance=success_distance,
            reference_locations=more.get("ground_truth"),
            success_on_arrival=bool(more.get("success_on_arrival")),
        )
        return navigation_metrics(episode)[name]

    score.__name__ = name
    inputs = ("trajectory", "distances", "stopped", "success_distance", *["ground_truth"] * (name == "sdtw"))
    optional = {"goal": None, "success_on_arrival": False}
    details = {"default_kwargs": optional, "aliases": aliases, "unit": unit, "higher_is_better": not unit}
    return _entry(name, score, description, reference, inputs) | details


def _entry(
    name: str, fn: Callable[..., float], description: str, reference: str, inputs: tuple[str, ...]
) -> dict[str, Any]:
    named = {"name": name, "fn": fn, "category": "navigation", "description": description, "reference": reference}
    return named | {"required_inputs": inputs, "higher_is_better": True}


def ndtw(trajectory: ArrayLike, ground_truth: ArrayLike) -> float:
    """Return the nDTW of `trajectory` against `ground_truth`, by FastDTW."""
    return normalized_dtw(fast_dtw, np.asarray(trajectory, float), np.asarray(ground_truth, float))


def ndtw_exact(trajectory: ArrayLike, ground_truth: ArrayLike) -> float:
    """Return the nDTW of `trajectory` against `ground_truth`, by exact DTW."""
    return normalized_dtw(exact_dtw, np.asarray(trajectory, float), np.asarray(ground_truth, float))


def blocked_step_rate(collisions: ArrayLike) -> float:
    """Return the share of steps that collided, from `collisions`, which has a boolean for each."""
    return float(np.asarray(collisions).mean()) if np.size(collisions) else 0.0


_PATHS = ("trajectory", "ground_truth")
METRIC_PACK = [
    _navigation_entry("success", "Whether the agent stopped within the success distance", _ANDERSON, "sr"),
    _navigation_entry("spl", "Success, weighted by the shortest path's share of the path walked", _ANDERSON),
    _navigation_entry("soft_spl", "SPL with progress toward the goal in place of success", "habitat-lab"),
    _navigation_entry("distance_to_goal", "The geodesic distance left at the end", _ANDERSON, "ne", unit="m"),
    _navigation_entry("oracle_success", "Whether the agent ever came within the success distance", "VLN-CE", "osr"),
    _navigation_entry("oracle_navigation_error", "The least geodesic distance on the way", "VLN-CE", unit="m"),
    _navigation_entry("sdtw", "Success times nDTW", _ILHARCO),
    _entry("ndtw", ndtw, "How closely the path follows the reference, by FastDTW", _ILHARCO, _PATHS),
    _entry("ndtw_exact", ndtw_exact, "How closely the path follows the reference, by exact DTW", _ILHARCO, _PATHS),
    _entry("blocked_step_rate", blocked_step_rate, "The share of steps that collided", "", ("collisions",))
    | {"higher_is_better": False, "aliases": ("cr",)},
]
