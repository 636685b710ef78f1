"""How each task's episodes are made. They depend on its official protocol alone, as a published split would."""

import functools

from navarena_gym.sampling.image_goals import sample_instance_goal
from navarena_gym.sampling.object_goals import sample_object_goal
from navarena_gym.sampling.point_goals import sample_point_goal
from navarena_gym.sampling.routes import RouteSampler
from navarena_gym.sampling.sampled import Recipe
from navarena_gym.sampling.splat_recipes import sample_splat_episode
from navarena_gym.sampling.wording import vocabulary
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.scenes.houses.splat_scene import SplatHouseScene
from navarena_gym.tasks.catalogue import TASKS
from navarena_gym.tasks.splat_tasks import SPLAT_TASKS
from navarena_gym.tasks.task import Task

_VOCABULARY = vocabulary()
_CATEGORY_IDS = {category: number for number, category in enumerate(GOAL_CATEGORIES)}


def _routes(task: str, words: tuple[str, ...] | None, detour_share: float) -> Recipe:
    protocol = TASKS[task].official
    return Recipe(task, RouteSampler(protocol, detour_share), protocol.body, vocabulary=words)


def _points(task: str) -> Recipe:
    return Recipe(task, sample_point_goal, TASKS[task].official.body, needs_house=False)


def _splats(task: Task) -> Recipe:
    sample, is_search = functools.partial(sample_splat_episode, task.task_type), task.task_type == "objectnav"
    categories = _CATEGORY_IDS if is_search else None
    return Recipe(task.name, sample, task.official.body, is_search, categories=categories, houses=SplatHouseScene)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        _routes("R2R-CE", _VOCABULARY, detour_share=0),
        _routes("RxR-CE", None, detour_share=0.5),  # Its tokens are bytes, as on the real data.
        _routes("VLN", _VOCABULARY, detour_share=0.2),
        _points("PointNav"),
        _points("ImageNav"),
        Recipe("InstanceImageNav", sample_instance_goal, TASKS["InstanceImageNav"].official.body),
        Recipe("ObjectNav", sample_object_goal, TASKS["ObjectNav"].official.body, categories=_CATEGORY_IDS),
        *map(_splats, SPLAT_TASKS),
    )
}
