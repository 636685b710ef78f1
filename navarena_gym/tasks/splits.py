"""The built-in splits, and episodes for a user's own scene."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.dataset import Dataset, SceneFinder, keep_scenes
from navarena_gym.sampling.house_pool import (
    DATASET_NAME,
    FAMILIAR_HOUSES,
    TRAINING_EPISODES_A_HOUSE,
    TRAINING_HOUSES,
    training_house,
    unseen_house,
)
from navarena_gym.sampling.sampled import Numbering, SampledDataset
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.tasks.graded import GRADED_SPLITS, GradedInstances
from navarena_gym.tasks.recipes import RECIPES
from navarena_gym.tasks.task import Task

DEMO = "demo"
_VALIDATION_EPISODES_A_HOUSE = 20
_UNSEEN_HOUSES = 25
_DEMO_HOUSES, _DEMO_EPISODES_A_HOUSE = 10, 10
_FAMILIAR_SHARE = 0.25
OWN_SCENE_EPISODES = {"train": 100_000, "val": 100}


def built_in_splits(task: Task) -> tuple[str, ...]:
    if task.family.usual_releases:  # The usual names are those of the real data.
        return (DEMO,)
    return ("train", "val_seen", "val_unseen", *(GRADED_SPLITS if task.name == "ObjectNav" else ()))


def open_built_in(task: Task, split: str, scenes: Sequence[str] | None, num_houses: int | None) -> Dataset:
    check_choice(f"built-in split of {task.name}:", split, built_in_splits(task))
    if split == "train":
        return _open_training(task, scenes, num_houses)
    recipe = RECIPES[task.name]
    if split in GRADED_SPLITS:
        return GradedInstances(recipe, split, scenes)
    numbering = {
        "val_seen": Numbering(
            functools.partial(_training_id, recipe.houses), range(FAMILIAR_HOUSES), _VALIDATION_EPISODES_A_HOUSE
        ),
        "val_unseen": Numbering(
            functools.partial(_unseen_id, recipe.houses), range(_UNSEEN_HOUSES), _VALIDATION_EPISODES_A_HOUSE
        ),
        DEMO: Numbering(functools.partial(_unseen_id, recipe.houses), range(_DEMO_HOUSES), _DEMO_EPISODES_A_HOUSE),
    }[split]
    scene_ids = list(map(numbering.scene_id_of, numbering.scene_numbers))
    kept = dataclasses.replace(numbering, scene_numbers=list(map(scene_ids.index, keep_scenes(scene_ids, scenes))))
    return SampledDataset(recipe.info(DATASET_NAME, split), recipe, kept, recipe.houses.named, tier=split)


def open_own_scene(task: Task, split: str, file_name: str, find_scene: SceneFinder, body: Body) -> Dataset:
    recipe = dataclasses.replace(RECIPES[task.name], body=body)
    if recipe.needs_house:
        raise SettingError(
            f"{task.name} episodes cannot be sampled in your own scene, since its rooms and objects are not known. "
            "Pass yours as dataset_path, which `navarena generate` can make, or use PointNav or ImageNav."
        )
    check_choice("split of your own scene:", split, OWN_SCENE_EPISODES)
    numbering = Numbering(functools.partial(_the_same, file_name), range(1), OWN_SCENE_EPISODES[split])
    return SampledDataset(recipe.info(f"episodes sampled in {file_name}", split), recipe, numbering, find_scene)


class _EndlessTraining(SampledDataset):
    endless = True

    def draw_scene(self, rng: np.random.Generator) -> int:
        return int(rng.integers(FAMILIAR_HOUSES if rng.random() < _FAMILIAR_SHARE else TRAINING_HOUSES))


def _open_training(task: Task, scenes: Sequence[str] | None, num_houses: int | None) -> Dataset:
    if num_houses is not None:
        check_count("num_houses", num_houses, most=100_000)
    numbers: Sequence[int] = range(num_houses or TRAINING_HOUSES)
    if scenes is not None:
        houses = [RECIPES[task.name].houses.named(str(name)) for name in scenes]
        for house in houses:
            if house.seeds.plan not in numbers or house.seeds != training_house(house.seeds.plan).seeds:
                raise SettingError(f"The split has no scene {house.scene_id!r}: it holds house-0-0-0, house-1-0-0, ...")
        numbers = sorted({house.seeds.plan for house in houses})
    recipe, kind = RECIPES[task.name], _EndlessTraining if len(numbers) == TRAINING_HOUSES else SampledDataset
    numbering = Numbering(functools.partial(_training_id, recipe.houses), numbers, TRAINING_EPISODES_A_HOUSE)
    return kind(recipe.info(DATASET_NAME, "train"), recipe, numbering, recipe.houses.named)


def _training_id(kind: type[HouseScene], number: int) -> str:
    return kind(training_house(number).seeds).scene_id


def _unseen_id(kind: type[HouseScene], number: int) -> str:
    return kind(unseen_house("val_unseen", number).seeds).scene_id


def _the_same(scene_id: str, number: int) -> str:
    return scene_id
