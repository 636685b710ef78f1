"""The metrics that navigation papers report, as Habitat and VLN-CE define them."""

import math

import numpy as np

from navarena_gym.metrics.dtw import exact_dtw, fast_dtw
from navarena_gym.metrics.trajectory import Trajectory

# The unit of DTW in both benchmarks' official scores, whatever the success distance.
_DTW_SCALE = 3.0


def navigation_metrics(trajectory: Trajectory) -> dict[str, float]:
    """Every metric that the episode has the data for: none without a goal, and no DTW without a stored walk.

    Every value is finite. Where the goal cannot be reached, distances are straight lines and nothing succeeds.
    """
    if not len(trajectory.goals):
        return {}
    positions = trajectory.positions.astype(float)
    step_lengths = np.sqrt(np.square(positions[1:] - positions[:-1]).sum(axis=1))
    path_length = float(step_lengths.sum())
    geodesic = trajectory.distances.tolist()
    distances = _straight_where_infinite(trajectory) if math.inf in geodesic else geodesic
    at_start, at_end = distances[0], distances[-1]

    success = float(trajectory.stopped and geodesic[-1] < trajectory.success_distance)
    efficiency = 0.0 if trajectory.unreachable else at_start / path_length if path_length > at_start else 1.0
    progress = max(0.0, 1 - at_end / at_start) if at_start else float(at_end == 0)
    metrics = {
        "success": success,
        "spl": success * efficiency,
        "soft_spl": progress * efficiency,
        "distance_to_goal": float(at_end),
        "oracle_success": float(min(geodesic) < trajectory.success_distance),
        "oracle_navigation_error": float(min(distances)),
        "path_length": path_length,
        "steps_taken": float(len(trajectory.actions)),
    }
    if (reference := trajectory.reference_locations) is not None:
        visited = np.concatenate([positions[:1], positions[1:][step_lengths > 0]])
        scale = _DTW_SCALE * len(reference)
        metrics["ndtw"] = math.exp(-fast_dtw(visited, reference) / scale)
        metrics["sdtw"] = success * metrics["ndtw"]
        metrics["ndtw_exact"] = math.exp(-exact_dtw(visited, reference) / scale)
    return metrics


def _straight_where_infinite(trajectory: Trajectory) -> list[float]:
    distances = trajectory.distances.astype(float)
    for index in np.flatnonzero(np.isinf(distances)):
        distances[index] = np.linalg.norm(trajectory.goals - trajectory.positions[index], axis=1).min()
    return distances.tolist()
