"""Datasets whose episodes are sampled when they are asked for. Each depends only on its own key."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.dataset import Dataset, DatasetInfo, SceneFinder
from navarena_gym.datasets.episode import Episode, names_scene
from navarena_gym.sampling.site import Site, site_of
from navarena_gym.scenes.houses.house_scene import HouseScene

Value = TypeVar("Value")


@dataclass(frozen=True)
class Recipe:
    """How a task's episodes are made."""

    name: str  # Part of every seed.
    sample: Callable[[Site, PortableRandom], Mapping[str, Any]]  # Gives the fields of an `Episode`.
    body: Body
    needs_house: bool = True
    vocabulary: tuple[str, ...] | None = None
    categories: Mapping[str, int] | None = None
    houses: type[HouseScene] = HouseScene

    def info(self, name: str, split: str) -> DatasetInfo:
        return DatasetInfo(name, split, generated=True, vocabulary=self.vocabulary, categories=self.categories)


class Computed(Sequence[Value]):
    """`function` of each of `keys`, worked out on access."""

    def __init__(self, function: Callable[[Any], Value], keys: Sequence[Any]) -> None:
        self._function, self._keys = function, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self._keys[index]
        return Computed(self._function, keys) if isinstance(index, slice) else self._function(keys)


@dataclass(frozen=True)
class Numbering:
    """Scene n of a split holds the episodes from n times `per_scene`, whichever other scenes are kept."""

    scene_id_of: Callable[[int], str]
    scene_numbers: Sequence[int]
    per_scene: int


class SampledDataset(Dataset):
    def __init__(
        self, info: DatasetInfo, recipe: Recipe, numbering: Numbering, find_scene: SceneFinder, tier: str | None = None
    ) -> None:
        super().__init__(info, Computed(numbering.scene_id_of, numbering.scene_numbers), find_scene)
        self._recipe, self._numbering, self._tier = recipe, numbering, tier

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        first = self._numbering.scene_numbers[scene_index] * self._numbering.per_scene
        return Computed(self._sample, range(first, first + self._numbering.per_scene))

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
        site = site_of(self.scene(scene_id), self._recipe.body)
        fields = self._recipe.sample(site, PortableRandom(self._recipe.name, self.info.split, number))
        return Episode(str(number), scene_id, tier=self._tier, **fields)
