"""Cuts outlines into triangles, exactly, on the integer grid. A ring is an array of rows that start x, level, z."""

from collections import defaultdict

import numpy as np

from navarena_gym.core.kernels import as_index, inlined, kernel, subroutine
from navarena_gym.navmesh.baking.outlines import Corner, Outline

Plan = tuple[int, int]  # x, z

_NO_EAR = 1 << 62


def bridge_holes(outlines: list[Outline]) -> list[Outline]:
    """Make each hole part of its region's outline, by a cut that is walked there and back."""
    holes, outsides = defaultdict(list), []
    for outline in outlines:
        # Straightening can turn a sliver inside out, which does not make it a hole.
        if _doubled_area(outline.corners) < -2:
            holes[outline.region].append(outline.corners)
        else:
            outsides.append(outline)
    bridged = []
    for region, corners in outsides:
        waiting = sorted(holes.pop(region, []), key=lambda hole: min(corner[::2] for corner in hole))
        for nth in range(len(waiting)):
            corners = _bridge(corners, waiting[nth:])
        bridged.append(Outline(region, corners))
    return bridged


def triangulate(corners: list[Corner]) -> list[list[int]]:
    """Triples of places in `corners`. Of an outline that crosses itself, the tangled part is left out."""
    ring = np.array([(*corner, place, 0) for place, corner in enumerate(corners)], np.int64)
    triangles = np.empty((len(corners) - 2, 3), np.int64)
    return triangles[: _clip_ears(ring, triangles)].tolist()


def _doubled_area(corners: list[Corner]) -> int:
    return sum(z * next_x - x * next_z for (x, _, z), (next_x, _, next_z) in zip(corners, corners[1:] + corners[:1]))


def _bridge(outside: list[Corner], holes: list[list[Corner]]) -> list[Corner]:
    """Join the first of the holes, from its westmost corner that has a clear line to the outside."""
    hole = holes[0]
    ring, *obstacles = (np.array(corners, np.int64) for corners in (outside, *holes))
    westmost = min(range(len(hole)), key=lambda place: hole[place][::2])
    for inner in (*range(westmost, len(hole)), *range(westmost)):
        target = hole[inner][::2]
        for outer in np.argsort(((ring[:, ::2] - target) ** 2).sum(axis=1), kind="stable").tolist():
            if _opens_toward(ring, len(ring), outer, target, False) and not any(
                _is_blocked(walls, len(walls), outside[outer][::2], target, False) for walls in (ring, *obstacles)
            ):
                return outside[outer:] + outside[: outer + 1] + hole[inner:] + hole[: inner + 1]
    return outside


@kernel
def _clip_ears(ring: np.ndarray, triangles: np.ndarray) -> int:
    """Cut off the ear with the shortest base until none is left. A row's last two are its place and its ear's cost."""
    size, count = len(ring), as_index(0)
    stale, stale_count, lenient = as_index(0), size, np.bool_(False)
    while size > 3:
        for nth in range(stale_count):
            tip = (stale + nth) % size
            ring[tip, 4] = _ear_cost(ring, size, tip, lenient)
        best = as_index(1)
        for nth in range(2, size + 1):
            tip = nth if nth < size else 0
            best = tip if ring[tip, 4] < ring[best, 4] else best
        if ring[best, 4] == _NO_EAR:
            if lenient:
                return count
            # Where an outline runs back along itself, only a cut that grazes it can make progress.
            stale_count, lenient = size, True
            continue
        for corner in range(3):
            triangles[count, corner] = ring[(best + corner - 1) % size, 3]
        count, size = count + 1, size - 1
        for row in range(best, size):
            for column in range(5):
                ring[row, column] = ring[row + 1, column]
        stale, stale_count, lenient = best - 1, size if lenient else 2, False
    for corner in range(3):
        triangles[count, corner] = ring[corner, 3]
    return count + 1


@subroutine
def _ear_cost(ring: np.ndarray, size: int, tip: int, lenient: bool) -> int:
    before = (tip - 1) % size
    start, end = _plan(ring, before), _plan(ring, (tip + 1) % size)
    if not _opens_toward(ring, size, before, end, lenient) or _is_blocked(ring, size, start, end, lenient):
        return _NO_EAR
    return _dot(start, end, end)


@kernel
def _opens_toward(ring: np.ndarray, size: int, place: int, target: Plan, lenient: bool) -> bool:
    """Whether a line from a corner to the target sets off into the ring's inside."""
    before, corner, after = _plan(ring, (place - 1) % size), _plan(ring, place), _plan(ring, (place + 1) % size)
    past_before, past_after = _turn(corner, target, before), _turn(target, corner, after)
    if _turn(before, corner, after) < 0:
        return max(past_before, past_after) > 0
    return min(past_before, past_after) >= (0 if lenient else 1)


@kernel
def _is_blocked(ring: np.ndarray, size: int, start: Plan, end: Plan, lenient: bool) -> bool:
    """Whether a segment crosses, or unless lenient touches, an edge with which it shares no end."""
    for place in range(size):
        tail, head = _plan(ring, place - 1 if place else size - 1), _plan(ring, place)
        if not (
            _dot(start, tail, tail) and _dot(start, head, head) and _dot(end, tail, tail) and _dot(end, head, head)
        ):
            continue
        tail_side, head_side = _turn(start, end, tail), _turn(start, end, head)
        start_side, end_side = _turn(tail, head, start), _turn(tail, head, end)
        if (tail_side * head_side < 0) & (start_side * end_side < 0):
            return True
        touches = (
            (tail_side == 0) & (_dot(tail, start, end) <= 0)
            | (head_side == 0) & (_dot(head, start, end) <= 0)
            | (start_side == 0) & (_dot(start, tail, head) <= 0)
            | (end_side == 0) & (_dot(end, tail, head) <= 0)
        )
        if touches and not lenient:
            return True
    return False


@inlined
def _turn(a: Plan, b: Plan, c: Plan) -> int:
    """Positive if the three run counter-clockwise, seen from above."""
    return (c[0] - a[0]) * (b[1] - a[1]) - (b[0] - a[0]) * (c[1] - a[1])


@inlined
def _dot(origin: Plan, a: Plan, b: Plan) -> int:
    return (a[0] - origin[0]) * (b[0] - origin[0]) + (a[1] - origin[1]) * (b[1] - origin[1])


@inlined
def _plan(ring: np.ndarray, place: int) -> Plan:
    return ring[place, 0], ring[place, 2]
