"""Which of a split's episodes a run plays, and in what order."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.core.settings import check_count
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode

# The first thousand episodes of an endless split would all be in eight houses.
_ENDLESS_EPISODES_A_SCENE = 10


@dataclass(frozen=True)
class EpisodeSettings:
    """Which episodes the user asked for.

    Args:
        num_episodes: Run only this many, from `first_episode` on.
        first_episode: How many of the split's episodes to pass over.
        sample: Run this many, spread evenly over the split's scenes. They are the same for every seed.
        episode_ids: Run only these. Each is an id, or a (scene_id, episode_id) key.
        shard: Which part of the episodes to run, and of how many parts. Part N of N is part 0.
    """

    num_episodes: int | None = None
    first_episode: int = 0
    sample: int | None = None
    episode_ids: Sequence[Any] = ()
    shard: tuple[int, int] = (0, 1)


class ChosenEpisodes:
    """One shard's part of the episodes of `split` that `settings` ask for. Those of one scene come together.

    Attributes:
        named: The episodes that were asked for by id.
        total: How many episodes all the shards have.
        shard: Its part, counted from 0, and the number of parts.
    """

    def __init__(self, split: Dataset, settings: EpisodeSettings) -> None:
        self._split, first = split, settings.first_episode
        check_count("first_episode", first, least=0)
        for name in ("num_episodes", "sample"):
            if getattr(settings, name) is not None:
                check_count(name, getattr(settings, name))
        if settings.sample and (settings.num_episodes or settings.episode_ids or first):
            raise SettingError(
                "--sample chooses the episodes: leave out --num-episodes, --first-episode and --episode-id"
            )
        self.named = list(dict.fromkeys(map(self._find, settings.episode_ids)))
        if split.endless and not (self.named or settings.num_episodes or settings.sample):
            raise SettingError(f"Split {split.info.split!r} has no end: pass --num-episodes")
        available = len(self.named or split)
        if first >= available:
            raise SettingError(f"--first-episode is {first:,}, and there are only {available:,} episodes")
        self.total = min(settings.sample or settings.num_episodes or available, available - first)
        self._sampled = _spread(split, self.total) if settings.sample else []
        index, count = self.shard = settings.shard[0] % settings.shard[1], settings.shard[1]
        self._first, self._share = first, range(self.total * index // count, self.total * (index + 1) // count)

    def __len__(self) -> int:
        return len(self._share)

    def __iter__(self) -> Iterator[Episode]:
        split, first, share = self._split, self._first, self._share
        # By place where that is possible, so that no other shard's scenes are loaded.
        if self._sampled:
            return (split.episodes_in(scene)[nth] for scene, nth in self._sampled[share.start : share.stop])
        if split.endless and not self.named:
            places = (divmod(first + number, _ENDLESS_EPISODES_A_SCENE) for number in share)
            return (split.episodes_in(scene)[nth] for scene, nth in places)
        if split.grouped_by_scene and not self.named:
            return (split[first + number] for number in share)
        wanted = itertools.islice(self.named or split, first, first + self.total)
        return iter(sorted(wanted, key=lambda episode: episode.scene_id)[share.start : share.stop])

    def numbered(self) -> Iterator[tuple[int, Episode]]:
        """Yield each with a number that no other shard, nor a run with a later `first_episode`, gives to another."""
        return enumerate(self, self._first + self._share.start)

    def _find(self, wanted: Any) -> Episode:
        scene_id, episode_id = wanted if isinstance(wanted, tuple | list) else (None, wanted)
        return self._split.find(episode_id, scene_id)


def _spread(split: Dataset, count: int) -> list[tuple[int, int]]:
    """Deal `count` episodes out, one from each scene in turn, as the scene's place and the episode's in it.

    Both orders are fixed shuffles, since neighbours in a file are often alike. So a larger sample has all of a smaller.
    """
    if split.endless:
        return [(scene, 0) for scene in range(count)]
    ids = split.scene_ids
    scenes = sorted(range(len(ids)), key=lambda scene: stable_seed(ids[scene]))
    hands = (
        [(scene, nth) for nth in sorted(range(split.count_in(scene)), key=lambda nth: stable_seed(ids[scene], nth))]
        for scene in scenes
    )
    dealt = (place for turn in itertools.zip_longest(*(hand[:count] for hand in hands)) for place in turn if place)
    return sorted(itertools.islice(dealt, count))
