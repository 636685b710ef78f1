"""Finds the episodes that no agent could solve on the navmesh in use, and says why."""

import collections
import contextlib
import math
import warnings

import numpy as np

from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.simulators.simulator import Simulator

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
_ADVICE = "`navarena data check` lists every such episode."
_EPISODES_CHECKED_AT_ONCE = 50
_MOST_REMEMBERED = 100_000


def episode_problems(navmesh: NavMesh, episode: Episode, success_distance: float) -> tuple[str, ...]:
    """Return a sentence for each reason why `episode` cannot be solved. They name no episode, and so can be counted."""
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


def warn_of_unsolvable_episodes(dataset: Dataset, protocol: Protocol) -> None:
    """Check the first episodes of a split's first scene under `protocol`. A wrong setting shows in any scene."""
    with contextlib.suppress(NavArenaError):  # The reset that needs this scene will report it.
        scene_id, episodes = dataset.scene_ids[0], dataset.episodes_in(0)[:_EPISODES_CHECKED_AT_ONCE]
        navmesh = navmesh_of(dataset.scene(scene_id), protocol.navmesh_body)
        problems = (episode_problems(navmesh, episode, protocol.success_distance) for episode in episodes)
        for problem, count in collections.Counter(one for found in problems for one in found).items():
            where = f"{count} of the first {len(episodes)} episodes in {scene_id}"
            warnings.warn(f"In {where}, under protocol {protocol.name!r}: {problem} {_ADVICE}", stacklevel=1)


class EpisodeChecker:
    """Checks episodes as they begin, and warns once of each kind of problem.

    Episodes that were not read from files were sampled on a navmesh, so they are checked only if there is no way.
    """

    def __init__(self, dataset: Dataset, success_distance: float) -> None:
        self._from_files, self._success_distance = bool(dataset.info.files), success_distance
        self._dataset, self._is_unremarked = dataset, True
        self._checked: set[tuple[str, str]] = set()
        self._reported: set[str] = set()

    def check(self, simulator: Simulator, slot: int, episode: Episode) -> None:
        """Check `episode`, whose agent has just been placed in a `slot` of `simulator`."""
        if self._is_unremarked:
            self._is_unremarked = False  # Only a user's own scene has remarks, and a split has just one of those.
            for remark in self._dataset.remarks(episode.scene_id):
                warnings.warn(f"{episode.scene_id}: {remark}", stacklevel=1)
        is_suspect = self._from_files or math.isinf(simulator.agents["distance"].item(slot))
        if not is_suspect or episode.key in self._checked:
            return
        if len(self._checked) >= _MOST_REMEMBERED:
            self._checked.clear()
        self._checked.add(episode.key)
        for problem in episode_problems(simulator.navmesh(slot), episode, self._success_distance):
            if problem not in self._reported:
                self._reported.add(problem)
                warnings.warn(f"Episode {episode.episode_id} in {episode.scene_id}: {problem} {_ADVICE}", stacklevel=1)
