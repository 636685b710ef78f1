"""The places from which an item of a generated house counts as found, as in Habitat's ObjectNav."""

import weakref

import numpy as np

from navarena_gym.sampling.plan_view import distances_to, grid_between
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.model import House, Item

_VIEW_DISTANCE = 1.0
# Every point among view points this far apart is within ObjectNav's 0.1 m of one.
_SPACING = 0.125
_KNOWN: weakref.WeakKeyDictionary[Site, dict[int, np.ndarray]] = weakref.WeakKeyDictionary()


def view_points(site: Site, item: Item) -> np.ndarray:
    """Return a grid over the floor of an item's room, up to 1 m from the item.

    Args:
        site: A generated house.
        item: A piece of its furniture, or a small object, which must also be in plain view from each point.

    Returns:
        A read-only `(N, 3)` array. It is empty if the body cannot get near the item.
    """
    known = _KNOWN.setdefault(site, {})
    if item.semantic_id not in known:
        room = site.house.rooms[item.room]
        lower = np.maximum(np.subtract(item.footprint[:2], _VIEW_DISTANCE), room.area[:2])
        upper = np.minimum(np.add(item.footprint[2:], _VIEW_DISTANCE), room.area[2:])
        grid = np.insert(grid_between(lower, upper, _SPACING), 1, room.floor_height, axis=1)
        near = grid[distances_to(item.footprint, grid) <= _VIEW_DISTANCE]
        points = site.on_floor(near, sideways=1e-4, vertically=0.45)
        if item in site.house.objects:
            points = points[_in_plain_view(site.house, item, points)]
        points.flags.writeable = False
        known[item.semantic_id] = points
    return known[item.semantic_id]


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
