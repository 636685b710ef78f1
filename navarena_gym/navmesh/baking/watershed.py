"""Divides the floor into basins that grow outward from the places farthest from any edge.

Take a cell's distance from the nearest edge as its depth, so that the middle of a room is a hollow and a doorway is a
ridge. Water is let in from the deepest cells up. At each depth the basins that exist spread into the newly wet cells,
and a pool that none of them reaches starts a new basin. Basins therefore meet in narrow places, and have simple shapes.
"""

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel
from navarena_gym.navmesh.baking.floor import STRAIGHT, Floor, edge_distances

# How many cells a basin may advance for each cell that the water falls.
_ADVANCE = 8
# Habitat puts waiting cells back in grid order this often, and the order decides which basin is seeded first.
_SORTING_PERIOD = 8


def find_basins(floor: Floor, area: np.ndarray) -> np.ndarray:
    """Each cell's basin, numbered from 1; 0 outside `area`."""
    links, distances = floor.links, edge_distances(floor, area)
    top = (int(distances.max()) + 1) // STRAIGHT - 1
    depths = np.empty(len(area), np.int16)
    _smooth_depths(links, area, distances, top, depths)
    by_depth, starts = np.empty(len(area), np.uint32), np.zeros(top + 3, np.int64)
    _sort_by_depth(depths, by_depth, starts)

    basins, travelled, scratch = np.zeros((3, len(area)), np.uint32)
    waiting, count = by_depth[:0], 0
    for depth in range(top, -1, -1):
        waiting = np.concatenate([by_depth[starts[depth] : starts[depth + 1]], waiting])
        if (top - depth) % _SORTING_PERIOD == 0:
            waiting.sort(kind="stable")
        waiting = waiting[: _advance(links, waiting, _ADVANCE if depth else len(area), basins, travelled, scratch)]
        if len(waiting):
            count = _seed(links, depths, waiting, max(depth - 1, 0), count, basins, scratch)
    _advance(links, waiting, len(area), basins, travelled, scratch)
    return basins


@kernel
def _smooth_depths(links: np.ndarray, area: np.ndarray, distances: np.ndarray, top: int, depths: np.ndarray) -> None:
    """Whole cells from the edge, averaged over three by three; -1 outside the area."""
    for cell in range(len(area)):
        distance = as_index(distances[cell])
        if distance > STRAIGHT:
            for side in range(4):
                beside = links[cell, side]
                distance += as_index(distances[beside]) + as_index(distances[links[beside, (side + 1) & 3]])
            distance = (distance + 5) // 9
        depths[cell] = min(distance // STRAIGHT, top) if area[cell] else -1


@kernel
def _sort_by_depth(depths: np.ndarray, by_depth: np.ndarray, starts: np.ndarray) -> None:
    """A counting sort, which leaves the cells of depth d between `starts[d]` and `starts[d + 1]`."""
    for depth in depths:
        if depth >= 0:
            starts[depth + 2] += 1
    for depth in range(2, len(starts)):
        starts[depth] += starts[depth - 1]
    for cell in range(len(depths)):
        if depths[cell] >= 0:
            by_depth[starts[depths[cell] + 1]] = cell
            starts[depths[cell] + 1] += 1


@kernel
def _advance(
    links: np.ndarray, waiting: np.ndarray, rounds: int, basins: np.ndarray, travelled: np.ndarray, donors: np.ndarray
) -> int:
    """Give waiting cells to the adjoining basin that has come least far. Those left move to the front, counted."""
    count = len(waiting)
    for _ in range(rounds):
        # All choose before any joins, so that no direction is favoured.
        for place in range(count):
            cell, donor = waiting[place], np.uint32(0)
            for side in range(4):
                beside = links[cell, side]
                if basins[beside] and (not donor or travelled[beside] < travelled[donor]):
                    donor = beside
            donors[place] = donor
        left, advanced = as_index(0), False
        for place in range(count):
            cell, donor = waiting[place], donors[place]
            if basins[cell]:
                continue
            if donor:
                basins[cell], travelled[cell] = basins[donor], travelled[donor] + 1
                advanced = True
            else:
                waiting[left] = cell
                left += 1
        count = left
        if not advanced:
            break
    return count


@kernel
def _seed(
    links: np.ndarray,
    depths: np.ndarray,
    waiting: np.ndarray,
    least_depth: int,
    count: int,
    basins: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Start a basin in each pool of waiting cells, keeping a cell clear of other basins. Returns the new count."""
    for seed in waiting:
        if basins[seed]:
            continue
        basin = count + 1
        basins[seed], stack[0], height = basin, seed, as_index(1)
        while height:
            height -= 1
            cell = stack[height]
            touches_another = False
            for side in range(4):
                beside = links[cell, side]
                if depths[beside] >= 0:
                    near, far = basins[beside], basins[links[beside, (side + 1) & 3]]
                    touches_another |= (0 < near < basin) | (0 < far < basin)
            if touches_another:
                basins[cell] = 0
                continue
            count = basin
            for side in range(4):
                beside = links[cell, side]
                if depths[beside] >= least_depth and not basins[beside]:
                    basins[beside], stack[height] = basin, beside
                    height += 1
    return count
