"""A line of `episodes.jsonl`: an episode's scores, and all that is needed to compute them again."""

import math
from typing import Any

import numpy as np

from navarena_gym.envs.env import NavEnv
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory

FORMAT_VERSION = 1

Record = dict[str, Any]


def episode_record(env: NavEnv, error: str | None = None) -> Record:
    episode, trajectory = env.episode, env.trajectory
    reference = trajectory.reference_locations
    return {
        "format_version": FORMAT_VERSION,
        "episode_id": episode.episode_id,
        "scene_id": episode.scene_id,
        "generated": env.episodes.info.generated,
        "tier": episode.tier,
        "status": "failed" if error else "ok",
        "error": error,
        "metrics": navigation_metrics(trajectory),
        "unreachable": trajectory.unreachable,
        "zero_length": trajectory.zero_length,
        "instruction": episode.instruction,
        "object_category": episode.object_category,
        "extras": {name: value for name, value in episode.extras.items() if isinstance(value, str | int)},
        "actions": trajectory.actions.tolist(),
        "positions": trajectory.positions.tolist(),
        "headings": trajectory.headings.tolist(),
        "tilts": trajectory.tilts.tolist(),
        "collisions": trajectory.collisions.tolist(),
        "distances": [distance if math.isfinite(distance) else None for distance in trajectory.distances.tolist()],
        "goals": _nearest_goals(trajectory).tolist(),
        "reference_locations": None if reference is None else reference.tolist(),
    }


def _nearest_goals(trajectory: Trajectory) -> np.ndarray:
    """Of ObjectNav's thousands of view points, a metric can depend only on those nearest to some position."""
    goals = trajectory.goals
    if len(goals) <= 1:
        return goals
    return goals[sorted({np.square(goals - position).sum(axis=1).argmin() for position in trajectory.positions})]
