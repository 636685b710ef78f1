"""The metrics that navigation papers report, as Habitat and VLN-CE define them."""

import math
from collections.abc import Callable

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.metrics.dtw import exact_dtw, fast_dtw
from navarena_gym.metrics.trajectory import Trajectory

ALWAYS_RECORDED = (
    *("success", "spl", "soft_spl", "distance_to_goal", "oracle_success", "oracle_navigation_error"),
    *("path_length", "steps_taken", "ndtw", "sdtw", "ndtw_exact"),
)
# The unit of DTW in both benchmarks' official scores, whatever the success distance.
_DTW_SCALE = 3.0


def navigation_metrics(trajectory: Trajectory) -> dict[str, float]:
    """Return each metric that `trajectory` has the data for: none without a goal, and no DTW without a stored walk.

    Every value is finite. Where the goal cannot be reached, distances are straight lines and nothing succeeds.
    """
    if not len(trajectory.goals):
        return {}
    positions = trajectory.positions.astype(float)
    path_length = trajectory.path_length
    geodesic = trajectory.distances.tolist()
    distances = _straight_where_infinite(trajectory) if math.inf in geodesic else geodesic
    at_start, at_end = distances[0], distances[-1]

    has_ended = trajectory.stopped or (trajectory.success_on_arrival and len(trajectory.actions) > 0)
    has_arrived = has_ended and geodesic[-1] < trajectory.success_distance
    success = float(has_arrived if trajectory.success is None else trajectory.success)
    scores = path_scores(success, at_start, at_end, path_length)
    metrics = {
        **(scores | {"spl": 0.0, "soft_spl": 0.0} if trajectory.unreachable else scores),
        "distance_to_goal": float(at_end),
        "oracle_success": float(min(geodesic) < trajectory.success_distance),
        "oracle_navigation_error": float(min(distances)),
        "path_length": path_length,
        "steps_taken": float(len(trajectory.actions)),
    }
    if (reference := trajectory.reference_locations) is not None:
        metrics["ndtw"] = normalized_dtw(fast_dtw, positions, reference)
        metrics["sdtw"] = success * metrics["ndtw"]
        metrics["ndtw_exact"] = normalized_dtw(exact_dtw, positions, reference)
    return metrics


def path_scores(success: float, at_start: float, at_end: float, path_length: float) -> dict[str, float]:
    """Return the `success`, `spl` and `soft_spl` of a walk that was `at_start` and `at_end` metres from its goal."""
    efficiency = at_start / path_length if path_length > at_start else 1.0
    progress = max(0.0, 1 - at_end / at_start) if at_start else float(at_end == 0)
    return {"success": float(success), "spl": success * efficiency, "soft_spl": progress * efficiency}


def normalized_dtw(
    dtw: Callable[[np.ndarray, np.ndarray], float], positions: np.ndarray, reference: np.ndarray
) -> float:
    """Return nDTW, which is 1 for a path that follows `reference` exactly. Standing still adds no point."""
    if positions.ndim != 2 or positions.shape[1:] != reference.shape[1:]:
        raise SettingError(
            f"DTW needs two paths with the same axes, not of shapes {positions.shape} and {reference.shape}"
        )
    visited = np.concatenate([positions[:1], positions[1:][(positions[1:] != positions[:-1]).any(axis=1)]])
    return math.exp(-dtw(visited, reference) / (_DTW_SCALE * len(reference)))


def _straight_where_infinite(trajectory: Trajectory) -> list[float]:
    distances = trajectory.distances.astype(float)
    for index in np.flatnonzero(np.isinf(distances)):
        distances[index] = np.linalg.norm(trajectory.goals - trajectory.positions[index], axis=1).min()
    return distances.tolist()
