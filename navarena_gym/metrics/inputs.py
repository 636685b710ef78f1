"""What a pack's metric can ask for. Packs expect the floor to be the XY plane, so these are Z-up."""

import math
from typing import Any

import numpy as np

from navarena_gym.metrics.trajectory import Trajectory


def pack_inputs(trajectory: Trajectory, time_step: float) -> dict[str, Any]:
    """None stands for what the episode does not have."""
    goals, reference = trajectory.goals, trajectory.reference_locations
    goal = goals[np.square(goals - trajectory.positions[-1]).sum(axis=1).argmin()] if len(goals) else None
    return {
        "prediction": _z_up(trajectory.positions),
        "ground_truth": None if reference is None else _z_up(reference),
        "headings": np.remainder(trajectory.headings + 1.5 * math.pi, math.tau) - math.pi,
        "collisions": trajectory.collisions,
        "actions": trajectory.actions,
        "goal": None if goal is None else _z_up(goal),
        "distances": None if goal is None else trajectory.distances,
        "stopped": trajectory.stopped,
        "success_distance": trajectory.success_distance,
        "dt": time_step,
    }


def _z_up(points: np.ndarray) -> np.ndarray:
    return points[..., [0, 2, 1]] * (1.0, -1.0, 1.0)
