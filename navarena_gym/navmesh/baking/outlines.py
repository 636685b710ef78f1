"""Straightens the stepped borders of regions into outlines with few corners."""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, kernel
from navarena_gym.navmesh.baking.borders import trace_borders
from navarena_gym.navmesh.baking.floor import EAST, SOUTH, WEST, Floor
from navarena_gym.navmesh.baking.grid import LimitError

MOST_VERTICES = 65_535

Corner = tuple[int, int, int]  # x, level, z


class Outline(NamedTuple):
    """Counter-clockwise from above round a region, and clockwise round a hole in one."""

    region: int
    corners: list[Corner]


def trace_outlines(floor: Floor, regions: np.ndarray, stride: int, error: float, longest_edge: int) -> list[Outline]:
    """Walls stray at most `error` cells from the border. Two regions meet along a single straight edge."""
    starts, cells, sides, beyond = trace_borders(floor, regions)
    # Each side is represented by the grid point at which it ends.
    z, x = np.divmod(floor.columns[cells].astype(np.int64), stride)
    x += ((sides == SOUTH) | (sides == EAST)).astype(np.int64) - 1
    z += ((sides == WEST) | (sides == SOUTH)).astype(np.int64) - 1

    kept, kept_starts = np.empty(len(cells), np.int64), np.zeros_like(starts)
    tolerance = np.float32(error) * np.float32(error)
    _simplify(starts, x, z, beyond, tolerance, longest_edge, np.zeros(len(cells), bool), kept, kept_starts)
    if kept_starts[-1] > 4 * MOST_VERTICES:  # No more than four corners share a vertex.
        raise LimitError(MOST_VERTICES, "vertices")
    kept = kept[: kept_starts[-1]]
    corners = list(zip(x[kept].tolist(), _corner_levels(floor, cells[kept], sides[kept]).tolist(), z[kept].tolist()))

    outlines = []
    bounds = kept_starts.tolist()
    for region, start, end in zip(regions[cells[starts[:-1]]].tolist(), bounds, bounds[1:]):
        loop = corners[start:end]
        loop = [corner for corner, following in zip(loop, loop[1:] + loop[:1]) if corner[::2] != following[::2]]
        if len(loop) >= 3:
            outlines.append(Outline(region, loop))
    return outlines


def _corner_levels(floor: Floor, cells: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The highest of the four cells round the point at which each side ends."""

    def step(origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        reached = floor.links[origins, directions]
        return np.where(floor.walkable[reached], reached, 0)

    onward = (sides + 1) % 4
    outside, ahead = step(cells, sides), step(cells, onward)
    return floor.levels[np.stack([cells, outside, ahead, step(outside, onward), step(ahead, sides)])].max(axis=0)


@kernel
def _simplify(
    starts: np.ndarray,
    x: np.ndarray,
    z: np.ndarray,
    beyond: np.ndarray,
    tolerance: np.float32,
    longest_edge: int,
    is_corner: np.ndarray,
    kept: np.ndarray,
    kept_starts: np.ndarray,
) -> None:
    """Douglas-Peucker on each loop. The points to keep are listed in `kept`, loop by loop."""
    count = as_index(0)
    for loop in range(len(starts) - 1):
        start, end = starts[loop], starts[loop + 1]
        first, least, most = as_index(-1), start, start
        for point in range(start, end):
            if beyond[point] != beyond[_wrap(point + 1, start, end)]:
                is_corner[point] = True
                first = point if first < 0 else first
            least = point if _precedes(x, z, point, least) else least
            most = point if _precedes(x, z, most, point) else most
        if first < 0:
            first, is_corner[least], is_corner[most] = least, True, True

        # Long walls are halved only in a second lap, when the first has brought them all within tolerance.
        for lap in range(2):
            tail = first
            while True:
                steps = as_index(1)
                while not is_corner[_wrap(tail + steps, start, end)]:
                    steps += 1
                head = _wrap(tail + steps, start, end)
                forward = _precedes(x, z, tail, head)
                split = as_index(0)
                if not beyond[head] and lap == 0:
                    # Searching from the lesser end picks the same point whichever way the wall is walked.
                    near, far = (tail, head) if forward else (head, tail)
                    worst = tolerance
                    for nth in range(1, steps):
                        step = nth if forward else steps - nth
                        stray = _squared_stray(x, z, _wrap(tail + step, start, end), near, far)
                        if stray > worst:
                            split, worst = step, stray
                elif not beyond[head] and steps > 1:
                    run_x, run_z = x[head] - x[tail], z[head] - z[tail]
                    if 0 < longest_edge * longest_edge < run_x * run_x + run_z * run_z:
                        split = (steps if forward else steps + 1) // 2
                if split:
                    is_corner[_wrap(tail + split, start, end)] = True
                    continue
                if lap == 1:
                    kept[count] = tail
                    count += 1
                tail = head
                if tail == first:
                    break
        kept_starts[loop + 1] = count


@inlined
def _wrap(point: int, start: int, end: int) -> int:
    return point if point < end else point - end + start


@inlined
def _precedes(x: np.ndarray, z: np.ndarray, one: int, other: int) -> bool:
    return (x[one] < x[other]) | ((x[one] == x[other]) & (z[one] < z[other]))


@inlined
def _squared_stray(x: np.ndarray, z: np.ndarray, point: int, near: int, far: int) -> np.float32:
    """From a point to a segment, in single precision, whose rounding picks among points that stray equally."""
    run_x, run_z = np.float32(x[far] - x[near]), np.float32(z[far] - z[near])
    along = run_x * np.float32(x[point] - x[near]) + run_z * np.float32(z[point] - z[near])
    fraction = along / max(run_x * run_x + run_z * run_z, np.float32(1))
    fraction = min(max(fraction, np.float32(0)), np.float32(1))
    off_x = np.float32(x[near]) + fraction * run_x - np.float32(x[point])
    off_z = np.float32(z[near]) + fraction * run_z - np.float32(z[point])
    return off_x * off_x + off_z * off_z
