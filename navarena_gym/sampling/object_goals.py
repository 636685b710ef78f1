"""Objects of generated houses as goals: where one counts as found, as in Habitat, and episodes that look for one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GoalObject, GoalView
from navarena_gym.sampling.constraints import Candidate, RouteConstraints
from navarena_gym.sampling.plan_view import distances_to, grid_between
from navarena_gym.sampling.site import Site, random_rotation, remembered, rounded
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES, goal_category
from navarena_gym.scenes.houses.model import House, Item

_VIEW_DISTANCE = 1.0
# Every point among view points this far apart is within ObjectNav's 0.1 m of one.
_SPACING = 0.125
SHORTEST_SEARCH = 3.0
_SEARCH = RouteConstraints(SHORTEST_SEARCH, else_longest=True)
_STARTS_TRIED, _STARTS_PER_BATCH = 32, 4
_EYE_HEIGHTS = (0.8, 1.4)
_FIELDS_OF_VIEW = (50, 100)
_ROOM_TO_SPARE = 1.4
_FARTHEST_SHARE = 0.9


@remembered
def view_points(site: Site, item: Item) -> np.ndarray:
    """Return a read-only `(N, 3)` grid over the floor of an item's room, up to 1 m from the item.

    A small object must also be in plain view from each point. There are none if the body cannot get near.
    """
    room = site.house.rooms[item.room]
    lower = np.maximum(np.subtract(item.footprint[:2], _VIEW_DISTANCE), room.area[:2])
    upper = np.minimum(np.add(item.footprint[2:], _VIEW_DISTANCE), room.area[2:])
    grid = np.insert(grid_between(lower, upper, _SPACING), 1, room.floor_height, axis=1)
    near = grid[distances_to(item.footprint, grid) <= _VIEW_DISTANCE]
    points = site.on_floor(near, sideways=1e-4, vertically=0.45)
    return points[_in_plain_view(site.house, item, points)] if item in site.house.objects else points


def _in_plain_view(house: House, target: Item, points: np.ndarray) -> np.ndarray:
    """Whether nothing as tall as a small object stands between it and each point. Furniture is too large to hide."""
    centre, middle = np.array(target.footprint.centre), (target.bottom + target.top) / 2
    others = (item for item in (*house.furniture, *house.objects) if item.bottom < middle < item.top)
    leaves = (opening.leaf.footprint for opening in house.openings if opening.leaf and target.room in opening.rooms)
    screens = [item.footprint for item in others if item.room == target.room] + list(leaves)
    boxes = np.array([screen for screen in screens if not screen.overlaps(target.footprint)]).reshape(-1, 2, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        fractions = (boxes - centre) / (points[:, None, None, ::2] - centre)  # (point, box, corner, axis)
    enters, exits = fractions.min(axis=2).max(axis=2), fractions.max(axis=2).min(axis=2)
    return ~np.any((enters <= exits) & (enters <= 1) & (exits >= 0), axis=1)


def sample_object_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw a category that a house has, and a start at least 3 m from every object of it if the house allows."""
    return sample_search(site, rng, (items_of(site.house, category) for category in rng.shuffled(GOAL_CATEGORIES)))[1]


def sample_search(
    site: Site, rng: PortableRandom, targets: Iterable[Sequence[Item]]
) -> tuple[Sequence[Item], dict[str, Any]]:
    """Return the first of `targets` that can be walked up to and is not always close by, and an episode's fields.

    Each target is a group of items, of which any will do.
    """

    def candidates() -> Iterator[Candidate[tuple[Sequence[Item], dict[str, Any]]]]:
        for items in targets:
            if goal := object_fields(site, items):
                distance, start = sample_search_start(site, rng, goal["goals"])
                yield Candidate(start["start_position"], None, distance, (items, goal | start))

    return _SEARCH.choose(candidates(), site, "The body cannot get near any object that can be a goal.").details


def sample_search_start(site: Site, rng: PortableRandom, goals: np.ndarray) -> tuple[float, dict[str, Any]]:
    """Draw a start at least `SHORTEST_SEARCH` from `goals`, or else the farthest tried: its distance and its fields."""
    batches = site.random_points(_STARTS_TRIED, rng).reshape(-1, _STARTS_PER_BATCH, 3)
    candidates: Iterator[Candidate[None]] = (
        Candidate(start, None, distance)
        for starts in batches
        for start, distance in zip(starts, site.navmesh.geodesic_distance(starts, goals))
    )
    route = _SEARCH.choose(candidates, site)
    return route.distance, {"start_position": rounded(route.start), "start_rotation": random_rotation(rng)}


def object_fields(site: Site, items: Sequence[Item]) -> dict[str, Any]:
    """Return an episode's fields for finding any of some `items` of one category, or none if all are out of reach."""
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


def sample_instance_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw one piece of furniture, a start at least 3 m from it if the house allows, and a photograph of it."""
    targets = ([item] for item in rng.shuffled(site.house.furniture) if item.category in GOAL_CATEGORIES)
    (item,), fields = sample_search(site, rng, targets)
    return fields | {"goal_view": photograph(site, rng, item, fields["goal_objects"][0].position)}


def photograph(site: Site, rng: PortableRandom, item: Item, centre: tuple[float, ...]) -> GoalView:
    """Draw a camera at one of an item's farthest view points, aimed at `centre`, with a lens that about takes it in."""
    points = view_points(site, item)
    distances = distances_to(item.footprint, points)
    x, floor, z = rng.choice(points[distances >= _FARTHEST_SHARE * distances.max()].tolist())
    eye = rounded((x, floor + rng.uniform(*_EYE_HEIGHTS), z))
    across, rise, along = (target - source for target, source in zip(centre, eye))
    min_x, min_z, max_x, max_z = item.footprint
    half_size = max(max_x - min_x, max_z - min_z, item.top - item.bottom) / 2
    hfov = 2 * math.degrees(math.atan2(_ROOM_TO_SPARE * half_size, math.dist(centre, eye)))
    yaw, tilt = rounded((math.atan2(-across, -along), math.atan2(rise, math.hypot(across, along))))
    return GoalView(eye, yaw, tilt, float(min(max(round(hfov), _FIELDS_OF_VIEW[0]), _FIELDS_OF_VIEW[1])))
