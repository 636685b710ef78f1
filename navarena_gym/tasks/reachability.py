"""Finds the episodes that no agent could solve on the navmesh in use, and says why."""

import math

import numpy as np

from navarena_gym.datasets.episode import Episode
from navarena_gym.navmesh.navmesh import NavMesh

# A bake for another body moves the floor's edge and its height by a few cells. A start beyond this is somewhere else.
FARTHEST_FROM_THE_FLOOR = 0.5

_OTHER_SCENE = "The episodes may be for another scene or frame, or `up_axis`, `scale` or `navmesh_path` may be wrong."
START_OFF_THE_FLOOR = f"The start is far from any floor. {_OTHER_SCENE}"
GOAL_OFF_THE_FLOOR = f"The goal cannot be reached, since it is far from any floor. {_OTHER_SCENE}"
NOT_JOINED = (
    "The goal cannot be reached, since it is on a part of the floor that is not joined to the start's. The body may be "
    "too large for a doorway (`body_radius`, `body_height`), or a stair too steep for `max_climb`."
)
OTHER_BAKE = (
    "The goal cannot be reached, since no floor lies within the success distance of it. The episodes were probably "
    "made on a navmesh with other settings: check `protocol`, `cell_height`, `max_climb` and `navmesh_path`."
)


def episode_problems(navmesh: NavMesh, episode: Episode, success_distance: float) -> tuple[str, ...]:
    """Return a sentence for each reason why an episode cannot be solved as its authors meant.

    Args:
        navmesh: The navmesh that the episode would run on.
        episode: The episode. One with no goals is checked only for its start.
        success_distance: How near to a goal the agent must come.

    Returns:
        Sentences that are the same for every episode with the same fault, so that they can be counted.
    """
    start = episode.start_position
    gap = math.dist(navmesh.snap(start), start)
    problems = () if gap <= FARTHEST_FROM_THE_FLOOR else (START_OFF_THE_FLOOR,)
    if math.isnan(gap) or not len(episode.goals):
        return problems
    for points in [subgoal.goals for subgoal in episode.subgoals] or [episode.goals]:
        if problem := _goal_problem(navmesh, start, points, success_distance):
            return (*problems, problem)
    return problems


def _goal_problem(
    navmesh: NavMesh, start: tuple[float, ...], points: np.ndarray, success_distance: float
) -> str | None:
    goals = navmesh.locate(points)
    # Distances are measured to a goal as it is written, so its height above the floor can never be walked off.
    gaps = np.linalg.norm(goals["point"] - goals["snapped"], axis=1)
    if not (gaps < success_distance).any():
        return OTHER_BAKE if (gaps <= FARTHEST_FROM_THE_FLOOR).any() else GOAL_OFF_THE_FLOOR
    return NOT_JOINED if math.isinf(navmesh.geodesic_distance(start, goals["point"][gaps < success_distance])) else None
