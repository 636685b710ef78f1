"""How each task's episodes are made. They depend on its official protocol alone, as a published split would."""

from navarena_gym.generate.object_goals import GOAL_CATEGORIES, sample_object_goal
from navarena_gym.generate.point_goals import sample_point_goal
from navarena_gym.generate.routes import RouteSampler
from navarena_gym.generate.sampled import Recipe
from navarena_gym.generate.wording import vocabulary_with
from navarena_gym.scenes.houses.categories import COLOR_NAMES, FURNITURE_CATEGORIES, ROOM_KINDS
from navarena_gym.tasks.catalogue import TASKS

_VOCABULARY = vocabulary_with([*ROOM_KINDS, *FURNITURE_CATEGORIES, *COLOR_NAMES])
_CATEGORY_IDS = {category: number for number, category in enumerate(GOAL_CATEGORIES)}


def _routes(task: str, detour_share: float = 0.0) -> Recipe:
    protocol = TASKS[task].official
    return Recipe(task, RouteSampler(protocol, detour_share), protocol.body, vocabulary=_VOCABULARY)


def _points(task: str) -> Recipe:
    return Recipe(task, sample_point_goal, TASKS[task].official.body, needs_house=False)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        _routes("R2R-CE"),
        _points("PointNav"),
        Recipe("ObjectNav", sample_object_goal, TASKS["ObjectNav"].official.body, categories=_CATEGORY_IDS),
    )
}
