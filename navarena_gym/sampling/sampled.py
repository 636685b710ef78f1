"""Datasets whose episodes are sampled when they are asked for. Each depends only on its own key."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import as_vector, check_choice, check_count, check_number
from navarena_gym.datasets.dataset import Computed, Dataset, DatasetInfo, SceneFinder
from navarena_gym.datasets.episode import Episode, as_goals, names_scene
from navarena_gym.navmesh.file_format import FARTHEST_COORDINATE
from navarena_gym.sampling.floors import FloorChoice
from navarena_gym.sampling.site import Site, random_rotation, site_of

_SAMPLED_FIELDS = [name for name in Episode.__dataclass_fields__ if name not in ("episode_id", "scene_id")]
EpisodeSampler = Callable[[Site, PortableRandom], Mapping[str, Any]]  # Gives the fields of an `Episode`.


@dataclass(frozen=True)
class Recipe:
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
    """Episodes that are drawn on demand.

    Args:
        info: What is known about the split.
        recipe: How an episode is made.
        numbering: Which episodes are in which scene.
        find_scene: Turns a scene id into its scene.
        tier: The tier of every episode.
    """

    def __init__(
        self, info: DatasetInfo, recipe: Recipe, numbering: Numbering, find_scene: SceneFinder, tier: str | None = None
    ) -> None:
        super().__init__(info, Computed(numbering.scene_id_of, numbering.scene_numbers), find_scene)
        self._recipe, self._numbering, self._tier = recipe, numbering, tier

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        return Computed(self._sample, self._numbers_in(scene_index))

    def ids_in(self, scene_index: int) -> Iterator[str]:
        return map(str, self._numbers_in(scene_index))

    def _numbers_in(self, scene_index: int) -> range:
        first = self._numbering.scene_numbers[scene_index] * self._numbering.per_scene
        return range(first, first + self._numbering.per_scene)

    def site(self, scene_id: str) -> Site:
        """Return where the episodes of the scene `scene_id` are sampled."""
        return site_of(self.scene(scene_id), self._recipe.body, self._recipe.floor)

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
        rng = PortableRandom(self._recipe.name, self.info.split, number)
        return draw_episode(self._recipe.sample, self._recipe.name, site, rng, str(number), scene_id, self._tier)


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
    of = f"of episode {episode.episode_id}"
    if max(map(abs, as_vector(f"start_position {of}", episode.start_position, 3))) > FARTHEST_COORDINATE:
        raise SettingError(f"start_position {of} is more than {FARTHEST_COORDINATE:g} m from the origin")
    if not any(as_vector(f"start_rotation {of}", episode.start_rotation, 4)):
        raise SettingError(f"start_rotation {of} is all zeros, which is no rotation. Facing -Z is (0, 0, 0, 1)")
    if episode.max_steps is not None:
        check_count(f"max_steps {of}", episode.max_steps)
    if episode.goal_yaw is not None:
        as_vector(f"goal_yaw {of}", [episode.goal_yaw], 1)
    for view in filter(None, [episode.goal_view, *(subgoal.goal_view for subgoal in episode.subgoals)]):
        as_vector(f"the position, yaw and tilt of goal_view {of}", [*view.position, view.yaw, view.tilt], 5)
        check_number(f"the hfov of goal_view {of}", view.hfov, below=180)
    walk = episode.ground_truth.locations if episode.ground_truth else None
    for name, points in (("reference_path", episode.reference_path), ("ground_truth", walk)):
        if points is not None and not np.isfinite(points).all():
            raise SettingError(f"{name} {of} has a point that is not finite")
    goals = as_goals(episode.goals)
    is_array = isinstance(episode.goals, np.ndarray) and episode.goals.shape == goals.shape
    return episode if is_array else dataclasses.replace(episode, goals=goals)
