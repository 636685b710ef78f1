"""ObjectNav's episodes in generated houses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GoalObject
from navarena_gym.sampling.site import Site, as_stored, random_rotation
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.scenes.houses.model import House, Item

_ALSO_COUNTS_AS = {"armchair": "chair", "office chair": "chair"}
SHORTEST_SEARCH = 3.0
_ROUNDS, _STARTS_A_ROUND = 8, 4


def items_of(house: House, category: str) -> list[Item]:
    return [item for item in (*house.furniture, *house.objects) if goal_category(item.category) == category]


def sample_object_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """A category that the house has and that is not always close by."""
    longest: tuple[float, dict[str, Any]] = (-1.0, {})
    for category in rng.shuffled(GOAL_CATEGORIES):
        if goal := object_fields(site, items_of(site.house, category)):
            distance, start = sample_search_start(site, rng, goal["goals"])
            longest = max(longest, (distance, goal | start), key=lambda search: search[0])
            if distance >= SHORTEST_SEARCH:
                break
    return longest[1]


def object_fields(site: Site, items: Sequence[Item]) -> dict[str, Any]:
    """The goal of finding any of some items of one category; nothing if none can be walked up to."""
    objects = tuple(
        GoalObject(str(item.semantic_id), _centre(item), view_points)
        for item in items
        if len(view_points := site.view_points(item))
    )
    if not objects:
        return {}
    goals = np.concatenate([goal.view_points for goal in objects])
    return {"object_category": goal_category(items[0].category), "goal_objects": objects, "goals": goals}


def sample_search_start(site: Site, rng: PortableRandom, goals: np.ndarray) -> tuple[float, dict[str, Any]]:
    """The first start that is far enough from the goals, or else the farthest tried; and its distance."""
    starts = site.random_points(_ROUNDS * _STARTS_A_ROUND, rng)
    distances = np.zeros(len(starts))
    for first in range(0, len(starts), _STARTS_A_ROUND):
        batch = slice(first, first + _STARTS_A_ROUND)
        distances[batch] = site.navmesh.geodesic_distance(starts[batch], goals)
        if distances.max() >= SHORTEST_SEARCH:
            break
    chosen = distances.clip(max=SHORTEST_SEARCH).argmax()
    return distances[chosen], {"start_position": as_stored(starts[chosen]), "start_rotation": random_rotation(rng)}


def goal_category(name: str) -> str:
    return _ALSO_COUNTS_AS.get(name, name)


def _centre(item: Item) -> tuple[float, ...]:
    x, z = item.footprint.centre
    return as_stored((x, (item.bottom + item.top) / 2, z))
