"""Datasets whose episodes are sampled when they are asked for, and which houses belong to which split."""

import dataclasses
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import as_vector, check_choice
from navarena_gym.datasets.dataset import Computed, Dataset, DatasetInfo, SceneFinder
from navarena_gym.datasets.episode import Episode, as_goals, names_scene
from navarena_gym.navmesh.file_format import FARTHEST_COORDINATE
from navarena_gym.sampling.floors import FloorChoice
from navarena_gym.sampling.site import Site, random_rotation, site_of
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.houses.model import HouseSeeds

DATASET_NAME = "generated houses v1"
# Plan seeds below this are for training. Each split of unseen houses has a block of seeds above it.
TRAINING_HOUSES = 1_000_000_000
# Training keeps coming back to the first few houses, so that "seen" houses really have been.
FAMILIAR_HOUSES = 25
TRAINING_EPISODES_A_HOUSE = 128
_UNSEEN_BLOCKS = {"val_unseen": 1, "dev": 2, "test": 3}
_SAMPLED_FIELDS = [name for name in Episode.__dataclass_fields__ if name not in ("episode_id", "scene_id")]
EpisodeSampler = Callable[[Site, PortableRandom], Mapping[str, Any]]  # Gives the fields of an `Episode`.


def training_house(number: int) -> HouseScene:
    """Return the house of training that has the index `number`."""
    return HouseScene(HouseSeeds(number, 0, 0))


def unseen_house(split: str, number: int) -> HouseScene:
    """Return the house with the index `number` of `split`, which is `val_unseen`, `dev` or `test`."""
    return HouseScene(HouseSeeds(_UNSEEN_BLOCKS[split] * TRAINING_HOUSES + number, 0, 0))


@dataclass(frozen=True)
class SamplerSpec:
    """How a task's episodes are made."""

    name: str  # Part of every seed.
    sample: EpisodeSampler
    body: Body
    vocabulary: tuple[str, ...] | None = None
    categories: Mapping[str, int] | None = None
    floor: FloorChoice | None = None

    def info(self, name: str, split: str) -> DatasetInfo:
        """Return what is known of a `split` that this makes, in the dataset `name`."""
        return DatasetInfo(name, split, generated=True, vocabulary=self.vocabulary, categories=self.categories)


@dataclass(frozen=True)
class Numbering:
    """Scene n of a split holds the episodes from n times `per_scene`, whichever other scenes are kept."""

    scene_id_of: Callable[[int], str]
    scene_numbers: Sequence[int]
    per_scene: int


class SampledDataset(Dataset):
    """Episodes that are drawn on demand."""

    def __init__(
        self,
        info: DatasetInfo,
        spec: SamplerSpec,
        numbering: Numbering,
        find_scene: SceneFinder,
        tier: str | None = None,
    ) -> None:
        super().__init__(info, Computed(numbering.scene_id_of, numbering.scene_numbers), find_scene)
        self._spec, self._numbering, self._tier = spec, numbering, tier

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        return Computed(self._sample, self._numbers_in(scene_index))

    def ids_in(self, scene_index: int) -> Iterator[str]:
        return map(str, self._numbers_in(scene_index))

    def _numbers_in(self, scene_index: int) -> range:
        first = self._numbering.scene_numbers[scene_index] * self._numbering.per_scene
        return range(first, first + self._numbering.per_scene)

    def site(self, scene_id: str) -> Site:
        """Return where the episodes of the scene `scene_id` are sampled."""
        return site_of(self.scene(scene_id), self._spec.body, self._spec.floor)

    def remarks(self, scene_id: str) -> Sequence[str]:
        return self.site(scene_id).floor.remarks

    def __len__(self) -> int:
        return len(self.scene_ids) * self._numbering.per_scene

    def _at(self, index: int) -> Episode:
        scene_index, nth = divmod(index, self._numbering.per_scene)
        return self.episodes_in(scene_index)[nth]

    def _with_id(self, episode_id: str, scene: str | None) -> list[Episode]:
        if (
            not episode_id.isdecimal()
            or int(episode_id) // self._numbering.per_scene not in self._numbering.scene_numbers
        ):
            return []
        episode = self._sample(int(episode_id))
        return [episode] if scene is None or names_scene(scene, episode.scene_id) else []

    def _sample(self, number: int) -> Episode:
        scene_id = self._numbering.scene_id_of(number // self._numbering.per_scene)
        site = self.site(scene_id)
        rng = PortableRandom(self._spec.name, self.info.split, number)
        return draw_episode(self._spec.sample, self._spec.name, site, rng, str(number), scene_id, self._tier)


def draw_episode(
    sample: EpisodeSampler,
    task: str,
    site: Site,
    rng: PortableRandom,
    episode_id: str,
    scene_id: str,
    tier: str | None = None,
) -> Episode:
    """Return the episode that `sample`, which is the `sample_episode` of `task`, draws."""
    fields = _checked_fields(sample(site, rng), task)
    if "start_rotation" not in fields:
        fields["start_rotation"] = random_rotation(rng)
    return checked_episode(Episode(episode_id, scene_id, **{"tier": tier, **fields}))


def _checked_fields(sampled: Mapping[str, Any], task: str) -> dict[str, Any]:
    """Return what a task's sampler gave, in the types that an `Episode` holds."""
    if not isinstance(sampled, Mapping) or "start_position" not in sampled:
        raise SettingError(f"{task}'s sample_episode must return a dict with a start_position, not {sampled!r:.80}")
    fields = dict(sampled)
    for name in fields:
        if name not in _SAMPLED_FIELDS:
            check_choice(f"episode field from {task} (its own go under `details`):", name, _SAMPLED_FIELDS)
    for name, length in (("start_position", 3), ("start_rotation", 4)):
        if name in fields:
            fields[name] = as_vector(f"{name} from {task}", fields[name], length)
    if "goals" in fields:
        fields["goals"] = as_goals(fields["goals"])
    return fields


def checked_episode(episode: Episode) -> Episode:
    """Return an episode that a user's code has made, unless one of its numbers would spoil a reading or a score."""
    walk, views = episode.ground_truth, [episode.goal_view, *(subgoal.goal_view for subgoal in episode.subgoals)]
    name = "start_position"
    try:  # This runs at every reset, so no message is made beforehand.
        x, y, z = episode.start_position
        _require(math.hypot(x, y, z) < FARTHEST_COORDINATE)
        name = "start_rotation"
        _require(len(episode.start_rotation) == 4 and 0 < math.hypot(*episode.start_rotation) < math.inf)
        name = "max_steps"
        _require(episode.max_steps is None or operator.index(episode.max_steps) > 0)
        name = "goal_yaw"
        _require(math.isfinite(episode.goal_yaw or 0))
        name = "goal_view"
        for view in filter(None, views):
            _require(math.isfinite(math.hypot(*view.position, view.yaw, view.tilt)) and 0 < view.hfov < 180)
        name = "reference_path"
        _require(episode.reference_path is None or math.isfinite(np.sum(episode.reference_path)))
        name = "ground_truth"
        _require(walk is None or math.isfinite(np.sum(walk.locations)))
    except (TypeError, ValueError):
        raise SettingError(
            f"Episode {episode.episode_id} cannot have the {name} {getattr(episode, name)!r:.120}"
        ) from None
    goals = episode.goals
    is_sound = isinstance(goals, np.ndarray) and goals.shape[1:] == (3,) and math.isfinite(goals.sum())
    return episode if is_sound else dataclasses.replace(episode, goals=as_goals(goals))


def _require(condition: object) -> None:
    if not condition:
        raise ValueError
