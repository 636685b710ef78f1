"""A task's splits in generated houses, and its episodes for a user's own scene."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.dataset import Dataset, keep_scenes
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.sampling.sampled import (
    DATASET_NAME,
    FAMILIAR_HOUSES,
    TRAINING_EPISODES_A_HOUSE,
    TRAINING_HOUSES,
    EpisodeSampler,
    Numbering,
    SampledDataset,
    SamplerSpec,
    training_house,
    unseen_house,
)
from navarena_gym.scenes.houses.house_scene import HouseScene

DEMO = "demo"
_VALIDATION_EPISODES_A_HOUSE = 20
_UNSEEN_HOUSES = 25
_DEMO_HOUSES, _DEMO_EPISODES_A_HOUSE = 10, 10
_FAMILIAR_SHARE = 0.25
OWN_SCENE_EPISODES = {"train": 100_000, "val": 100}  # In each scene.
_MOST_NAMED = 3


@dataclass(frozen=True)
class BuiltInSplits:
    """What a task runs on when it is given no data.

    Args:
        names: The splits. A task whose usual names belong to published data has only `demo`.
        default: The split to run when none is named.
        needs_house: Whether sampling needs a house's rooms and objects, so that a user's own scene will not do.
        vocabulary: The words of its instructions, by token id. With None, tokens are UTF-8 bytes.
        categories: The id of each category of object goal.
        houses: The kind of scene that a house becomes.
        open_other: Opens a split other than `train`, `val_seen`, `val_unseen` and `demo`, given the spec, the split's
            name and the `scenes` argument.
        samplers: For a split's name, a function to use in place of the task's `sample_episode`. A name other than the
            usual ones gets the houses of `val_seen`.
    """

    names: tuple[str, ...] = ("train", "val_seen", "val_unseen")
    default: str = "val_unseen"
    needs_house: bool = False
    vocabulary: tuple[str, ...] | None = None
    categories: Mapping[str, int] | None = None
    houses: type[HouseScene] = HouseScene
    open_other: Callable[[SamplerSpec, str, Sequence[str] | None], Dataset] | None = None
    samplers: Mapping[str, EpisodeSampler] = dataclasses.field(default_factory=dict, hash=False)

    def spec(self, name: str, sample: EpisodeSampler, body: Body) -> SamplerSpec:
        """Return how episodes are made by `sample` on the navmesh of `body`, with `name` in every seed."""
        return SamplerSpec(name, sample, body, self.vocabulary, self.categories)

    def open(self, spec: SamplerSpec, split: str, scenes: Sequence[str] | None, num_houses: int | None) -> Dataset:
        """Return one of the splits, narrowed by the environment's arguments `scenes` and `num_houses`."""
        check_choice(f"built-in split of {spec.name}:", split, self.names)
        spec = dataclasses.replace(spec, sample=self.samplers.get(split, spec.sample))
        if split == "train":
            return self._open_training(spec, scenes, num_houses)
        seen, unseen = (functools.partial(name_of, self.houses) for name_of in (_training_id, _unseen_id))
        numberings = {
            "val_seen": Numbering(seen, range(FAMILIAR_HOUSES), _VALIDATION_EPISODES_A_HOUSE),
            "val_unseen": Numbering(unseen, range(_UNSEEN_HOUSES), _VALIDATION_EPISODES_A_HOUSE),
            DEMO: Numbering(unseen, range(_DEMO_HOUSES), _DEMO_EPISODES_A_HOUSE),
        }
        numbering = numberings.get(split, numberings["val_seen"] if split in self.samplers else None)
        if numbering is None:
            if self.open_other is None:
                raise SettingError(f"{spec.name} lists the split {split!r}, but has no open_other to make it")
            return self.open_other(spec, split, scenes)
        scene_ids = list(map(numbering.scene_id_of, numbering.scene_numbers))
        kept = dataclasses.replace(numbering, scene_numbers=list(map(scene_ids.index, keep_scenes(scene_ids, scenes))))
        return SampledDataset(spec.info(DATASET_NAME, split), spec, kept, self.houses.named, tier=split)

    def open_in_own_scenes(
        self, spec: SamplerSpec, split: str, files: SceneFiles, scenes: Sequence[str] | None
    ) -> Dataset:
        """Return the split `train` or `val`, sampled in the user's own `files`, and narrowed to `scenes`."""
        if self.needs_house:
            raise SettingError(
                f"{spec.name} episodes cannot be sampled in your own scene, since its rooms and objects are not "
                "known. Pass yours as dataset_path, which `navarena generate` can make, or use PointNav or ImageNav."
            )
        check_choice("split of your own scene:", split, OWN_SCENE_EPISODES)
        ids = list(files.own_scenes)
        numbering = Numbering(
            ids.__getitem__, list(map(ids.index, keep_scenes(ids, scenes))), OWN_SCENE_EPISODES[split]
        )
        where = ", ".join(ids[:_MOST_NAMED]) + f" and {len(ids) - _MOST_NAMED} more" * (len(ids) > _MOST_NAMED)
        return SampledDataset(spec.info(f"episodes sampled in {where}", split), spec, numbering, files)

    def _open_training(self, spec: SamplerSpec, scenes: Sequence[str] | None, num_houses: int | None) -> Dataset:
        numbers: Sequence[int] = range(num_houses or TRAINING_HOUSES)
        if scenes is not None:
            houses = [self.houses.named(str(name)) for name in scenes]
            for house in houses:
                if house.seeds.plan not in numbers or house.seeds != training_house(house.seeds.plan).seeds:
                    raise SettingError(
                        f"The split has no scene {house.scene_id!r}: it holds house-0-0-0, house-1-0-0, ..."
                    )
            numbers = sorted({house.seeds.plan for house in houses})
        kind = _EndlessTraining if len(numbers) == TRAINING_HOUSES else SampledDataset
        numbering = Numbering(functools.partial(_training_id, self.houses), numbers, TRAINING_EPISODES_A_HOUSE)
        return kind(spec.info(DATASET_NAME, "train"), spec, numbering, self.houses.named)


class _EndlessTraining(SampledDataset):
    endless = True

    def draw_scene(self, rng: np.random.Generator) -> int:
        return int(rng.integers(FAMILIAR_HOUSES if rng.random() < _FAMILIAR_SHARE else TRAINING_HOUSES))


def _training_id(kind: type[HouseScene], number: int) -> str:
    return kind(training_house(number).seeds).scene_id


def _unseen_id(kind: type[HouseScene], number: int) -> str:
    return kind(unseen_house("val_unseen", number).seeds).scene_id
