"""Chooses the part of a navmesh on which episodes are sampled: the floor that a person would mean."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import as_vector
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.sampling.floor_survey import Furniture, Shelter, shelter_at
from navarena_gym.scenes.meshes.stored_scene import StoredScene
from navarena_gym.scenes.scene import Scene, bake_settings

_MOST_ISLANDS, _FEWEST_PROBES, _MOST_PROBES, _PROBES_A_SQUARE_METRE = 40, 32, 1500, 8
_SPARE_POINTS = 8192
_RIVAL_SHARE = 0.2  # An island that is worth this much of the best one wins if it lies a storey lower.
_LEAST_ROOM = 3.0  # Square metres. A smaller island is a niche, however sheltered.
_FARTHEST_NAMED_POINT = 1.0
_LEAST_OUTDOORS, _LEAST_FURNITURE = 0.05, 0.02  # Shares of an island. Less is the noise of a scan's holes and steps.
_STOREY, _LEAST_STOREY_AREA, _LARGEST_BAKED_AGAIN = 1.5, 4.0, 5000.0
_HIGHER_CLIMBS = (0.6, 0.4)
_OTHER_FLOOR = "To choose another, pass floor_point or floor_region. `navarena data preview` shows the choice."

_Probes = Callable[[int], np.ndarray]  # Gives points that are spread over an island.


@dataclass(frozen=True)
class FloorChoice:
    """Where the user wants episodes. Coordinates are metres in the world's frame, with Y up.

    Args:
        point: `(x, y, z)` on the floor to use.
        region: Two opposite corners of a box to keep within, each as `(x, z)` or `(x, y, z)`.
    """

    point: tuple[float, ...] | None = None
    region: tuple[tuple[float, ...], ...] | None = None

    @classmethod
    def of(cls, floor_point: Any, floor_region: Any) -> "FloorChoice":
        """Check an environment's arguments `floor_point` and `floor_region`, either of which may be None."""
        point = None if floor_point is None else as_vector("floor_point", floor_point, 3)
        if floor_region is None:
            return cls(point)
        with contextlib.suppress(TypeError, ValueError):
            corners = np.array(floor_region, float)
            if corners.shape in ((2, 2), (2, 3)) and np.isfinite(corners).all():
                corners = np.sort(corners, axis=0)
                corners = np.insert(corners, 1, (-np.inf, np.inf), axis=1) if corners.shape == (2, 2) else corners
                return cls(point, tuple(map(tuple, corners.tolist())))
        raise SettingError(f"floor_region must be two corners, each (x, z) or (x, y, z), not {floor_region!r:.80}")


class Floor:
    """The main floor of a scene, with whatever stairs and storeys are joined to it.

    In a mesh file, each island of the navmesh counts by its area and by how much is over and around it. Where the best
    one runs out of doors or onto furniture, those parts are left out. Any other scene is judged by area alone.

    Attributes:
        island: The number of its island.
        area: Its area in square metres, less what is left out.
        remarks: A sentence for each thing about the choice that the user may not expect.
    """

    def __init__(self, scene: Scene, body: Body, navmesh: NavMesh, choice: FloorChoice) -> None:
        self._scene, self._navmesh, self._region = scene, navmesh, choice.region
        self._has_mesh = isinstance(scene, StoredScene) and not scene.missing_file(body, pictures=True)
        self._furniture = Furniture(navmesh) if self._has_mesh else None
        self._keeps_indoors = False
        self.remarks: list[str] = []
        self._sure_points = np.empty((0, 3), np.float32)  # Some that it is known to hold, however little it is.
        areas = self._island_areas()
        probes = functools.cache(lambda island: self._spread_over(island, self._probe_count(areas[island])))
        self.island = self._named_island(choice.point, probes) if choice.point else self._best_island(areas, probes)
        self.area = areas[self.island]
        if self._has_mesh:
            self._leave_out_parts(probes(self.island), choice.point)
            self._remark_on_stairs(body)

    def random_points(self, count: int, rng: PortableRandom) -> np.ndarray:
        """Return `count` points that are spread evenly over it, drawn from `rng`."""
        points = self._navmesh.random_points(count, rng, self.island)
        if (outside := ~self.holds(points)).any():
            points[outside] = self._spare_points[(rng.random((outside.sum(),)) * len(self._spare_points)).astype(int)]
        return points

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of the (N, 3) `points` of its island is in the part that episodes use."""
        kept = self._in_region(points)
        if self._furniture:
            kept &= ~self._furniture.holds(points)
        if self._keeps_indoors and kept.any():
            kept[kept] = shelter_at(self._scene, points[kept]).indoors
        return kept

    @functools.cached_property
    def _spare_points(self) -> np.ndarray:
        points = self._spread_over(self.island, _SPARE_POINTS)
        return np.concatenate([self._sure_points, points[self.holds(points)]])

    def _in_region(self, points: np.ndarray) -> np.ndarray:
        if not self._region:
            return np.ones(len(points), bool)
        return np.all((self._region[0] <= points) & (points <= self._region[1]), axis=1)

    def _spread_over(self, island: int, count: int) -> np.ndarray:
        if not self._region:
            return self._navmesh.random_points(count, PortableRandom(), island)
        points = self._region_points[0]
        return points[self._navmesh.island(points) == island][:count]

    @functools.cached_property
    def _region_points(self) -> tuple[np.ndarray, float]:
        """Points all over the floors in the region, and the area that each stands for."""
        lower, upper = np.clip(self._region or (), *self._navmesh.bounds)
        level = lower + PortableRandom().random((_SPARE_POINTS, 3)) * (upper - lower) * (1, 0, 1)
        wanted = np.concatenate([level + np.array([0, rise, 0]) for rise in np.arange(0, upper[1] - lower[1] + 0.5)])
        points = self._navmesh.snap(wanted)
        points = points[(np.abs(points - wanted) < (1e-3, 0.5, 1e-3)).all(axis=1) & self._in_region(points)]
        return points, float(np.prod((upper - lower)[::2])) / _SPARE_POINTS

    def _island_areas(self) -> dict[int, float]:
        areas = self._navmesh.island_areas
        if self._region:
            points, area_each = self._region_points
            areas = np.bincount(self._navmesh.island(points), minlength=len(areas)) * area_each
        if not areas.any():
            lower, upper = self._navmesh.bounds.astype(float).round(1).tolist()
            raise SettingError(f"There is no floor in floor_region. The scene's floors span {lower} to {upper}")
        return dict(enumerate(areas.tolist()))

    def _probe_count(self, area: float) -> int:
        return min(max(int(area * _PROBES_A_SQUARE_METRE), _FEWEST_PROBES), _MOST_PROBES) if self._has_mesh else 64

    def _named_island(self, point: tuple[float, ...], probes: _Probes) -> int:
        snapped = self._navmesh.snap(point)
        if not math.dist(snapped, point) <= _FARTHEST_NAMED_POINT:
            raise SettingError(
                f"floor_point {list(point)} is more than {_FARTHEST_NAMED_POINT:g} m from any floor. "
                "It is (x, y, z) in metres with Y up, as `navarena data preview` shows them."
            )
        if not len(probes(island := int(self._navmesh.island(snapped)))):
            raise SettingError("The floor of floor_point does not reach into floor_region")
        return island

    def _best_island(self, areas: dict[int, float], probes: _Probes) -> int:
        largest = [island for island in sorted(areas, key=lambda one: -areas[one])[:_MOST_ISLANDS] if areas[island]]
        largest = [island for island in largest if areas[island] >= _LEAST_ROOM] or largest
        best = _lowest_of_the_best({island: areas[island] for island in largest}, probes)
        if not self._furniture or len(largest) == 1:
            return best
        worths = {
            island: areas[island] * np.mean(shelter_at(self._scene, points).worth * ~self._furniture.holds(points))
            for island in largest
            for points in [probes(island)]
        }
        chosen = _lowest_of_the_best(worths, probes)
        if chosen != best:
            self.remarks.append(
                f"Episodes lie on the floor of {areas[chosen]:,.1f} m² around {_middle(probes(chosen))}, which is more "
                f"like a room than that of {areas[best]:,.1f} m² around {_middle(probes(best))}. {_OTHER_FLOOR}"
            )
        return chosen

    def _leave_out_parts(self, probes: np.ndarray, named_point: tuple[float, ...] | None) -> None:
        assert self._furniture
        named = self._navmesh.snap([named_point]) if named_point else np.empty((0, 3), np.float32)
        on_furniture, whole = self._furniture.holds(probes), self.area
        if not _LEAST_FURNITURE <= on_furniture.mean() < 1 or self._furniture.holds(named).any():
            self._furniture = None
        else:
            probes = probes[~on_furniture]
            self.area *= 1 - on_furniture.mean()
            self.remarks.append(f"Episodes keep off {whole - self.area:,.1f} m² of raised patches, such as furniture.")
        shelter = shelter_at(self._scene, probes)
        if _is_building_on_bare_ground(shelter) and (not len(named) or shelter_at(self._scene, named).indoors.all()):
            outdoors = self.area * (1 - shelter.indoors.mean())
            self._keeps_indoors, self.area, probes = True, self.area - outdoors, probes[shelter.indoors]
            self.remarks.append(f"Episodes keep indoors, and off the {outdoors:,.1f} m² outside. {_OTHER_FLOOR}")
        self._sure_points = probes

    def _remark_on_stairs(self, body: Body) -> None:
        """Baking again with a higher climb shows whether another storey is cut off only by its stairs."""
        navmesh, scene = self._navmesh, self._scene
        if not isinstance(scene, StoredScene) or scene.navmesh_file(body) or navmesh.area > _LARGEST_BAKED_AGAIN:
            return
        here = navmesh.random_points(64, PortableRandom(), self.island)
        large = np.flatnonzero(navmesh.island_areas >= _LEAST_STOREY_AREA).tolist()[:_MOST_ISLANDS]
        others = {island: _central(navmesh.random_points(16, PortableRandom(), island)) for island in large}
        others = {island: at for island, at in others.items() if abs(np.median(here[:, 1]) - at[1]) > _STOREY}
        remark = None
        for climb in (climb for climb in _HIGHER_CLIMBS if others and climb > body.max_climb):
            with contextlib.suppress(NavArenaError):
                higher = scene.bake_navmesh(bake_settings(body._replace(max_climb=climb)))
                others = {island: at for island, at in others.items() if higher.island(at) in higher.island(here)}
                if others:
                    area = navmesh.island_areas[list(others)].sum()
                    remark = (
                        f"{area:,.1f} m² on another storey are cut off, since the stairs are too steep for max_climb="
                        f"{body.max_climb:g}. To join the storeys, pass max_climb={climb:g}."
                    )
        self.remarks += [remark] if remark else []


def _lowest_of_the_best(worths: dict[int, float], probes: _Probes) -> int:
    """The best alone could be a flat roof, or an upper storey whose stairs are cut."""
    rivals = [island for island, worth in worths.items() if worth >= _RIVAL_SHARE * max(worths.values())]
    if len(rivals) == 1:
        return rivals[0]
    heights = {island: probes(island)[:, 1].min() for island in sorted(rivals)}
    return max((one for one in heights if heights[one] < min(heights.values()) + np.float32(1)), key=worths.__getitem__)


def _is_building_on_bare_ground(shelter: Shelter) -> bool:
    """In a street or a garden, what is around the outdoor part makes it count too."""
    indoors, worth = shelter.indoors, shelter.worth
    if not indoors.any() or 1 - indoors.mean() < _LEAST_OUTDOORS:
        return False
    return bool(worth[indoors].sum() > 0.7 * worth.sum() and worth[~indoors].mean() < 0.1 * worth[indoors].mean())


def _central(points: np.ndarray) -> np.ndarray:
    """The one of the points that is nearest to their mean, which unlike the mean lies on the floor."""
    return points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()]


def _middle(points: np.ndarray) -> list[float]:
    return (_central(points).astype(float).round(1) + 0.0).tolist()  # Adding 0 turns -0.0 into 0.0.
