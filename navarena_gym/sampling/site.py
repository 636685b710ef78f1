"""A scene as the samplers see it: where an agent can stand."""

import functools
import math

import numpy as np

from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.houses.model import House, Item, Opening
from navarena_gym.scenes.scene import Scene

VIEW_DISTANCE = 1.0
# Every point among view points this far apart is within ObjectNav's 0.1 m of one.
_VIEW_POINT_SPACING = 0.125
_DECIMALS = 4


class Site:
    def __init__(self, scene: Scene, body: Body) -> None:
        self.scene, self.body, self.navmesh = scene, body, navmesh_of(scene, body)
        self.island = self._floor_island()
        self._view_points: dict[int, np.ndarray] = {}

    @property
    def house(self) -> House:
        assert isinstance(self.scene, HouseScene)
        return self.scene.house

    def random_points(self, count: int, rng: PortableRandom) -> np.ndarray:
        return self.navmesh.random_points(count, rng, self.island)

    def view_points(self, item: Item) -> np.ndarray:
        """A grid over the floor of the item's room, up to `VIEW_DISTANCE` from the item."""
        if item.semantic_id not in self._view_points:
            room = self.house.rooms[item.room]
            lower = np.maximum(np.subtract(item.footprint[:2], VIEW_DISTANCE), room.area[:2]) / _VIEW_POINT_SPACING
            upper = np.minimum(np.add(item.footprint[2:], VIEW_DISTANCE), room.area[2:]) / _VIEW_POINT_SPACING
            columns, rows = np.mgrid[math.ceil(lower[0]) : upper[0], math.ceil(lower[1]) : upper[1]].reshape(2, -1)
            grid = np.column_stack([columns, 0 * rows, rows]) * _VIEW_POINT_SPACING + (0, room.floor_height, 0)
            wanted = grid[gaps_to(item, grid) <= VIEW_DISTANCE]
            points = self.navmesh.snap(wanted)
            on_floor = (np.abs(points - wanted) < (1e-4, 0.45, 1e-4)).all(axis=1)
            points = points[on_floor & (self.navmesh.island(points) == self.island)]
            if item in self.house.objects:
                points = points[_in_plain_view(self.house, item, points)]
            points.flags.writeable = False
            self._view_points[item.semantic_id] = points
        return self._view_points[item.semantic_id]

    def _floor_island(self) -> int:
        """The lowest of the large islands. The largest alone could be a model's flat roof."""
        areas = self.navmesh.island_areas
        large = np.flatnonzero(areas >= areas.max() / 5)
        if len(large) == 1:
            return int(large[0])
        heights = [self.navmesh.random_points(64, PortableRandom(), island)[:, 1].min() for island in large.tolist()]
        lowest = large[heights < min(heights) + np.float32(1)]
        return int(lowest[areas[lowest].argmax()])


@functools.lru_cache(maxsize=128)
def site_of(scene: Scene, body: Body) -> Site:
    return Site(scene, body)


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


def gaps_to(item: Item | Opening, points: np.ndarray) -> np.ndarray:
    """Each point's distance from the item, seen from above."""
    plan = points[:, ::2].astype(float)
    return np.sqrt(np.square(plan - plan.clip(item.footprint[:2], item.footprint[2:])).sum(axis=1))


def as_stored(values: np.ndarray | tuple[float, ...]) -> tuple[float, ...]:
    """Rounded, so that the last bit of a platform's sine does not show."""
    return tuple(round(float(value), _DECIMALS) for value in values)


def random_rotation(rng: PortableRandom) -> tuple[float, ...]:
    return as_stored(rotation_of(math.radians(rng.integer(-179, 180))))
