"""ObjectNav's episodes in generated houses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GoalObject
from navarena_gym.sampling.constraints import Candidate, RouteConstraints
from navarena_gym.sampling.site import Site, random_rotation, rounded
from navarena_gym.sampling.view_points import view_points
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES, goal_category
from navarena_gym.scenes.houses.model import House, Item

SHORTEST_SEARCH = 3.0
_SEARCH = RouteConstraints(SHORTEST_SEARCH, else_longest=True)
_STARTS_TRIED, _STARTS_PER_BATCH = 32, 4


def sample_object_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw a category that a house has, and a start at least 3 m from every object of it if the house allows.

    Args:
        site: A generated house.
        rng: The source of randomness.

    Returns:
        The start, `object_category`, `goal_objects` and `goals` of an `Episode`.
    """
    return sample_search(site, rng, (items_of(site.house, category) for category in rng.shuffled(GOAL_CATEGORIES)))[1]


def sample_search(
    site: Site, rng: PortableRandom, targets: Iterable[Sequence[Item]]
) -> tuple[Sequence[Item], dict[str, Any]]:
    """Take the first target that can be walked up to and that is not always close by, and draw a start for it.

    Args:
        site: A generated house.
        rng: The source of randomness.
        targets: The targets in the order to try them. Each is a group of items, of which any will do.

    Returns:
        The target, and the fields of an `Episode` that looks for it.
    """

    def candidates() -> Iterator[Candidate[tuple[Sequence[Item], dict[str, Any]]]]:
        for items in targets:
            if goal := object_fields(site, items):
                distance, start = sample_search_start(site, rng, goal["goals"])
                yield Candidate(start["start_position"], None, distance, (items, goal | start))

    return _SEARCH.choose(candidates(), site, "The body cannot get near any object that can be a goal.").details


def sample_search_start(site: Site, rng: PortableRandom, goals: np.ndarray) -> tuple[float, dict[str, Any]]:
    """Draw a start that is at least `SHORTEST_SEARCH` from some goals, or else the farthest of those tried.

    Args:
        site: Any scene.
        rng: The source of randomness.
        goals: An `(N, 3)` array of the points at which the search would succeed.

    Returns:
        The start's geodesic distance, and the `start_position` and `start_rotation` of an `Episode`.
    """
    batches = site.random_points(_STARTS_TRIED, rng).reshape(-1, _STARTS_PER_BATCH, 3)
    candidates: Iterator[Candidate[None]] = (
        Candidate(start, None, distance)
        for starts in batches
        for start, distance in zip(starts, site.navmesh.geodesic_distance(starts, goals))
    )
    route = _SEARCH.choose(candidates, site)
    return route.distance, {"start_position": rounded(route.start), "start_rotation": random_rotation(rng)}


def object_fields(site: Site, items: Sequence[Item]) -> dict[str, Any]:
    """Make the goal of finding any of some items.

    Args:
        site: A generated house.
        items: Items of it that are all of one goal category.

    Returns:
        The `object_category`, `goal_objects` and `goals` of an `Episode`, or nothing if no item can be walked up to.
    """
    objects = tuple(
        GoalObject(str(item.semantic_id), _centre(item), points)
        for item in items
        if len(points := view_points(site, item))
    )
    if not objects:
        return {}
    goals = np.concatenate([goal.view_points for goal in objects])
    return {"object_category": goal_category(items[0].category), "goal_objects": objects, "goals": goals}


def items_of(house: House, category: str) -> list[Item]:
    """Return the furniture and small objects of `house` that count as the goal category `category`."""
    return [item for item in (*house.furniture, *house.objects) if goal_category(item.category) == category]


def _centre(item: Item) -> tuple[float, ...]:
    x, z = item.footprint.centre
    return rounded((x, (item.bottom + item.top) / 2, z))
