"""From aligned splats to grids: what is in the robot's way, and which part of the map was captured at all."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from navarena_gym.core.errors import import_extra
from navarena_gym.navmesh.layout import expand_counts
from navarena_gym.scenes.maps.occupancy import OccupancyMap
from navarena_gym.scenes.splats.cloud import Splats

_SQUARE_CENTIMETRE = 1e-4  # The unit of every area here, in which a map's threshold counts opaque surface.
_AREA_A_SAMPLE = 2.5
_LARGEST_SPECK = 150  # A chair's leg has several times as much.
_MOST_SAMPLES_A_SPLAT, _SAMPLES_AT_ONCE = 2000, 1 << 20
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_DISC_RADIUS = 1.18  # In standard deviations: where a splat has faded to half.
_NEIGHBOUR, _ISOLATION = 6, 2.5
_FAINTEST = 0.05


def without_floaters(splats: Splats) -> Splats:
    """Return `splats` less the faint ones, and those that are far from their neighbours for their size and scene."""
    splats = splats.take(splats.opacities > _FAINTEST)
    if len(splats) <= _NEIGHBOUR:
        return splats
    tree = import_extra("scipy.spatial", "forge", "The forge").cKDTree(splats.positions, balanced_tree=False)
    gaps = tree.query(splats.positions, [_NEIGHBOUR + 1], workers=-1)[0][:, 0]
    return splats.take(gaps <= _ISOLATION * np.maximum(np.percentile(gaps, 75), np.median(splats.scales, axis=1)))


def disc_areas(splats: Splats) -> np.ndarray:
    """Return the area of each of `splats` in square metres, taken as a disc along its two longest axes."""
    return math.pi * _DISC_RADIUS**2 * np.sort(splats.scales, axis=1)[:, 1:].prod(axis=1)


def disc_points(splats: Splats, counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of points that are spread evenly over the splats' discs, with the splat that each belongs to."""
    if not len(splats):
        return
    widest = np.argsort(splats.scales, axis=1)[:, None, 1:]
    turns = import_extra("scipy.spatial.transform", "forge", "The forge").Rotation.from_quat(splats.rotations)
    axes = np.take_along_axis(turns.as_matrix() * splats.scales[:, None] * _DISC_RADIUS, widest, axis=2)
    for rows in np.array_split(np.arange(len(splats)), 1 + counts.sum() // _SAMPLES_AT_ONCE):
        places, nth = expand_counts(counts[rows])
        owners = rows[places]
        radii, angles = np.sqrt(nth / counts[owners]), nth * _GOLDEN_ANGLE
        spiral = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]).astype(np.float32)
        yield splats.positions[owners] + np.einsum("nij,nj->ni", axes[owners], spiral), owners


def surface_in_cells(splats: Splats, grid: OccupancyMap, low: float, high: float) -> np.ndarray:
    """Return the square centimetres of opaque surface above each cell of a map, between two heights.

    Splats count as discs, so a sparse wall is still closed.
    """
    reach = _DISC_RADIUS * splats.scales.max(axis=1)
    splats = splats.take((splats.positions[:, 2] + reach >= low) & (splats.positions[:, 2] - reach <= high))
    areas = disc_areas(splats) * splats.opacities / _SQUARE_CENTIMETRE
    counts = np.ceil(areas / _AREA_A_SAMPLE).clip(1, _MOST_SAMPLES_A_SPLAT).astype(int)
    totals = np.zeros(grid.free.size)
    for points, owners in disc_points(splats, counts):
        cells = np.floor(grid.in_cells(points)).astype(int)
        kept = (
            (points[:, 2] >= low)
            & (points[:, 2] <= high)
            & ((cells >= 0) & (cells < grid.free.shape[::-1])).all(axis=1)
        )
        totals += np.bincount(cells[kept] @ (1, grid.free.shape[1]), (areas / counts)[owners[kept]], len(totals))
    return totals.reshape(grid.free.shape)


def without_specks(occupied: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """Clear the tiny groups of occupied cells. A floater near a surface passes for part of it, and can block a door."""
    groups, _ = _ndimage().label(occupied, np.ones((3, 3)))
    return occupied & (np.bincount(groups.ravel(), surface.ravel()) > _LARGEST_SPECK)[groups]


def spaces_with_floor(free: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return the free cells, less the enclosed spaces in which no floor was seen, such as those outside the walls."""
    groups, count = _ndimage().label(free)
    clearly = _ndimage().binary_erosion(floor & free, np.ones((3, 3)))  # A floor's splats reach a little past a wall.
    return free & (np.bincount(groups[clearly], minlength=count + 1) > 0)[groups]


def outline_of(seen: np.ndarray, join: float, least_cells: int, radius: float) -> np.ndarray:
    """Return the alpha hull of the cells that were seen, less any small group that lies apart.

    The hull is all that a disc of `radius` cells cannot reach from outside.
    """
    groups, _ = _ndimage().label(dilated(seen, join / 2), np.ones((3, 3)))
    sizes = np.bincount(groups[seen], minlength=1)
    seen = seen & (sizes >= min(least_cells, sizes.max()))[groups.clip(max=len(sizes) - 1)]
    border = min(math.ceil(radius), max(seen.shape)) + 1
    return ~dilated(~dilated(np.pad(seen, border), radius), radius)[border:-border, border:-border] | seen


def dilated(cells: np.ndarray, radius: float) -> np.ndarray:
    """Return the mask `cells`, dilated by `radius` cells."""
    return _ndimage().distance_transform_edt(~cells) <= radius if cells.any() else cells


def _ndimage() -> Any:
    return import_extra("scipy.ndimage", "forge", "The forge")
