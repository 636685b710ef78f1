"""Warns of episodes that cannot be solved, when an environment is made and when one of them begins."""

import collections
import contextlib
import math
import warnings

from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.reachability import episode_problems

_EPISODES_CHECKED_AT_ONCE = 50
_MOST_REMEMBERED = 100_000
_ADVICE = "`navarena data check` lists every such episode."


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

    Args:
        dataset: The split. Episodes that were not read from files were sampled on a navmesh, and are checked only if
            there is no way to their goal.
        success_distance: The protocol's.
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
