"""Cuts outlines into triangles, exactly, on the integer grid. A ring is an array of rows that start x, level, z.

It clips ears. An *ear* is a corner whose two neighbours can be joined by a line that stays inside the outline. Cutting
it off gives a triangle and an outline with one corner less. That needs an outline without holes, so each hole is first
joined to the outside by a cut of no width.
"""

from collections import defaultdict

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, kernel, subroutine
from navarena_gym.navmesh.baking.outlines import Corner, Outline

Plan = tuple[int, int]  # x, z

_NO_EAR = 1 << 62
_ROW, _COST = 3, 4  # While ears are clipped, a ring has these columns too.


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


def triangulate(corners: np.ndarray, sizes: list[int]) -> np.ndarray:
    """Triples of rows of `corners`, which holds outlines end to end. Where one crosses itself, the knot is left out."""
    rings = np.zeros((len(corners), 5), np.int64)
    rings[:, :3], rings[:, _ROW] = corners, np.arange(len(corners))
    triangles = np.empty((len(corners), 3), np.int64)
    start = count = 0
    for size in sizes:
        count += _clip_ears(rings[start : start + size], triangles[count:])
        start += size
    return triangles[:count]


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
    """Cut off the ear with the shortest base until none is left. Returns the number of triangles."""
    size, count = len(ring), as_index(0)
    stale, stale_count, lenient = as_index(0), size, False
    while size > 3:
        for nth in range(stale_count):
            tip = (stale + nth) % size
            ring[tip, _COST] = _ear_cost(ring, size, tip, lenient)
        best = as_index(1)
        for nth in range(2, size + 1):
            tip = nth if nth < size else 0
            best = tip if ring[tip, _COST] < ring[best, _COST] else best
        if ring[best, _COST] == _NO_EAR:
            if lenient:
                return count
            # Where an outline runs back along itself, only a cut that grazes it can make progress.
            stale_count, lenient = size, True
            continue
        for corner in range(3):
            triangles[count, corner] = ring[(best + corner - 1) % size, _ROW]
        count, size = count + 1, size - 1
        for row in range(best, size):
            for column in range(5):
                ring[row, column] = ring[row + 1, column]
        stale, stale_count, lenient = best - 1, size if lenient else 2, False
    for corner in range(3):
        triangles[count, corner] = ring[corner, _ROW]
    return count + 1


@subroutine
def _ear_cost(ring: np.ndarray, size: int, tip: int, lenient: bool) -> int:
    before = (tip - 1) % size
    start, end = plan_at(ring, before), plan_at(ring, (tip + 1) % size)
    if not _opens_toward(ring, size, before, end, lenient) or _is_blocked(ring, size, start, end, lenient):
        return _NO_EAR
    return _dot(start, end, end)


@kernel
def _opens_toward(ring: np.ndarray, size: int, place: int, target: Plan, lenient: bool) -> bool:
    """Whether a line from a corner to the target sets off into the ring's inside."""
    before, corner, after = plan_at(ring, (place - 1) % size), plan_at(ring, place), plan_at(ring, (place + 1) % size)
    past_before, past_after = turn(corner, target, before), turn(target, corner, after)
    if turn(before, corner, after) < 0:
        return max(past_before, past_after) > 0
    return min(past_before, past_after) >= (0 if lenient else 1)


@kernel
def _is_blocked(ring: np.ndarray, size: int, start: Plan, end: Plan, lenient: bool) -> bool:
    """Whether a segment crosses, or unless lenient touches, an edge with which it shares no end."""
    for place in range(size):
        tail, head = plan_at(ring, place - 1 if place else size - 1), plan_at(ring, place)
        if not (
            _dot(start, tail, tail) and _dot(start, head, head) and _dot(end, tail, tail) and _dot(end, head, head)
        ):
            continue
        tail_side, head_side = turn(start, end, tail), turn(start, end, head)
        start_side, end_side = turn(tail, head, start), turn(tail, head, end)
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
def turn(a: Plan, b: Plan, c: Plan) -> int:
    """Positive if the three run counter-clockwise, seen from above."""
    return (c[0] - a[0]) * (b[1] - a[1]) - (b[0] - a[0]) * (c[1] - a[1])


@inlined
def _dot(origin: Plan, a: Plan, b: Plan) -> int:
    return (a[0] - origin[0]) * (b[0] - origin[0]) + (a[1] - origin[1]) * (b[1] - origin[1])


@inlined
def plan_at(ring: np.ndarray, place: int) -> Plan:
    return ring[place, 0], ring[place, 2]
