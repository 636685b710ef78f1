"""A scene as samplers see it: where an agent can stand, and the ways between those places."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.floors import Floor, FloorChoice
from navarena_gym.sampling.plan_view import distances_to, grid_between
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.houses.model import House, Item
from navarena_gym.scenes.scene import Scene

STANDING_GRID_SPACING = 0.1
_HEIGHT_TOLERANCE = 0.5
_DECIMALS = 4


class Walkable(Protocol):
    """The part of `Site` that needs no navmesh. Through it, another simulator's scenes can be sampled too."""

    @property
    def name(self) -> str:
        """As `Site.name`."""

    @property
    def labels(self) -> list[dict[str, Any]]:
        """As `Site.labels`."""

    def random_points(self, count: int, rng: PortableRandom) -> np.ndarray:
        """As `Site.random_points`."""

    def grid_points(self, spacing: float) -> np.ndarray:
        """As `Site.grid_points`."""

    def shortest_path(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray | None:
        """As `Site.shortest_path`, for one goal."""

    def standing_point(self, box: np.ndarray, reach: float) -> np.ndarray | None:
        """As `Site.standing_point`."""


class Site:
    """A scene together with the floor that one body can walk in it. A task's `sample_episode` receives one.

    The scene may be a generated house, a mesh, a map or splats. Only its main floor is used, with whatever stairs
    and storeys are joined to it. So there is a way between any two of its points.
    `choice` is where the user wants that floor, if they have said. Points are `(x, y, z)` in metres, with Y up.

    Attributes:
        scene: The scene.
        body: The body.
        navmesh: The whole `NavMesh`, for queries such as `geodesic_distance(starts, goals)` and `snap(points)`.
        floor: The main floor, with its `area` and any `remarks` on how it was chosen.
        island: The number of the navmesh's island that is the main floor.
    """

    def __init__(self, scene: Scene, body: Body, choice: FloorChoice | None = None) -> None:
        self.scene, self.body, self.navmesh = scene, body, navmesh_of(scene, body)
        self.floor = Floor(scene, body, self.navmesh, choice or FloorChoice())
        self.island = self.floor.island
        self._grids: dict[float, np.ndarray] = {}
        self._near_items: dict[tuple[str, int], np.ndarray] = {}

    @property
    def name(self) -> str:
        """What messages call this site."""
        return self.navmesh.name

    @functools.cached_property  # Items are told apart by identity, so the house must never be built again.
    def house(self) -> House:
        """The rooms and furniture of a generated house. For any other scene, this raises `SettingError`."""
        if not isinstance(self.scene, HouseScene):
            raise SettingError(f"These episodes need the rooms of a generated house, which {self.name} does not have")
        return self.scene.house

    @functools.cached_property
    def labels(self) -> list[dict[str, Any]]:
        """The scene's labelled objects, if it has any, as the entries of a `labels.json`. Those have Z up."""
        return [one.as_json() for one in self.scene.objects()]

    def random_points(self, count: int, rng: PortableRandom) -> np.ndarray:
        """Draw a `(count, 3)` array of points uniformly from the main floor, with `rng`."""
        return self.floor.random_points(count, rng)

    def grid_points(self, spacing: float) -> np.ndarray:
        """Return the points of a square grid that lie on the main floor, on every storey.

        Args:
            spacing: The metres between neighbouring points. Their x and z are whole multiples of it.

        Returns:
            A read-only `(N, 3)` array, from the lowest storey up.

        Raises:
            SettingError: The grid would have millions of points.
        """
        if spacing not in self._grids:
            lower, upper = self.navmesh.bounds.astype(float)
            level, storeys = level_grid(lower, upper, spacing), []
            for rise in np.arange(0, upper[1] - lower[1] + _HEIGHT_TOLERANCE, 2 * _HEIGHT_TOLERANCE):
                storeys.append(self.on_floor(level + (0, rise, 0)))
            self._grids[spacing] = np.concatenate(storeys).astype(float).round(_DECIMALS)
            self._grids[spacing].flags.writeable = False
        return self._grids[spacing]

    def on_floor(self, points: np.ndarray, sideways: float = 1e-3, vertically: float = _HEIGHT_TOLERANCE) -> np.ndarray:
        """Keep the points at which the body can stand on the main floor, and move them onto it.

        Args:
            points: An `(N, 3)` array.
            sideways: How far a point may be from the floor along x and along z, in metres.
            vertically: How far it may be above or below the floor.

        Returns:
            An `(M, 3)` array, in the same order.
        """
        snapped = self.navmesh.snap(points)
        snapped = snapped[(np.abs(snapped - points) < (sideways, vertically, sideways)).all(axis=1)]
        snapped = snapped[self.navmesh.island(snapped) == self.island]
        return snapped[self.floor.holds(snapped)]

    def shortest_path(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray | None:
        """Return the corners of the way from `start` to the nearest `goal`, ends included, or None if there is none."""
        corners = self.navmesh.path(start, goal)
        return corners if len(corners) else None

    def standing_point(self, box: np.ndarray, reach: float) -> np.ndarray | None:
        """Find the place nearest to an object at which the body can stand.

        Args:
            box: The lower and the upper corner of the object's bounding box.
            reach: The greatest distance from the box, in metres as seen from above.

        Returns:
            The point, or None if there is none within reach.
        """
        return nearest_to_box(self.grid_points(STANDING_GRID_SPACING), box, reach)


@functools.lru_cache(maxsize=128)
def site_of(scene: Scene, body: Body, choice: FloorChoice | None = None) -> Site:
    """Return the `Site` of `scene` for `body` and `choice`. Recent ones are kept, with what is known about them."""
    return Site(scene, body, choice)


def remembered(function: Callable[[Site, Item], np.ndarray]) -> Callable[[Site, Item], np.ndarray]:
    """Keep the points that `function` finds near an item, read-only, for as long as its site lives."""

    @functools.wraps(function)
    def points_of(site: Site, item: Item) -> np.ndarray:
        if (key := (function.__name__, item.semantic_id)) not in site._near_items:
            site._near_items[key] = function(site, item)
            site._near_items[key].flags.writeable = False
        return site._near_items[key]

    return points_of


def level_grid(lower: np.ndarray, upper: np.ndarray, spacing: float) -> np.ndarray:
    """Return a grid of `(N, 3)` points over a box, at its lowest height, in rows along +X that follow along -Z."""
    north, east = grid_between((-upper[2], lower[0]), (-lower[2], upper[0]), spacing).T
    return np.column_stack([east, np.full(len(east), lower[1]), -north])


def nearest_to_box(points: np.ndarray, box: np.ndarray, reach: float) -> np.ndarray | None:
    """Choose among `points` as `Site.standing_point` does for `box` and `reach`."""
    distances = distances_to(box[:, ::2].ravel(), points)
    distances[(points[:, 1] > box[1, 1] + 0.5) | (points[:, 1] < box[0, 1] - 2)] = np.inf  # On another storey.
    if not np.isfinite(distances).any():
        return None
    # Of the places along the box's side, the one by its middle wins.
    best = np.argmin(distances + 0.1 * np.linalg.norm(points[:, ::2] - box[:, ::2].mean(axis=0), axis=1))
    return points[best] if distances[best] <= reach else None


def rounded(values: Iterable[Any]) -> tuple[float, ...]:
    """Round `values` for an episode, so that the last bit of a platform's sine does not show."""
    return tuple(round(float(value), _DECIMALS) for value in values)


def random_rotation(rng: PortableRandom) -> tuple[float, ...]:
    """Draw a heading in whole degrees from `rng`, and return it as an xyzw quaternion."""
    return rounded(rotation_of(math.radians(rng.integer(-179, 180))))
