"""Adds a point to a triangulation, and makes it Delaunay in plan view."""

import numpy as np

# Flips must gain this much, so that rounding cannot make them go round in circles.
_LEAST_GAIN = 1e-9

Triangle = tuple[int, int, int]
Plan = list[float]  # x, z


def insert_point(points: np.ndarray, triangles: np.ndarray, host: int) -> list[Triangle]:
    """The last of `points` lies in the triangle `host`. Triangles run counter-clockwise, seen from above."""
    plan, added = points[:, ::2].tolist(), len(points) - 1
    apexes: dict[tuple[int, int], int] = {}  # The third corner of the triangle on the left of each edge.

    def add(a: int, b: int, c: int) -> None:
        apexes[a, b], apexes[b, c], apexes[c, a] = c, a, b

    for a, b, c in triangles.tolist():
        add(a, b, c)
    a, b, c = triangles[host].tolist()
    for tail, head in ((a, b), (b, c), (c, a)):
        add(tail, head, added)

    suspects = [(tail, head) for tail, head in apexes if tail < head]
    flips_left = len(plan) ** 2
    while suspects and flips_left:
        tail, head = suspects.pop()
        left, right = apexes.get((tail, head)), apexes.get((head, tail))
        if left is None or right is None or (left, right) in apexes or (right, left) in apexes:
            continue
        if _is_better_flipped(plan[tail], plan[head], plan[left], plan[right]):
            del apexes[tail, head], apexes[head, tail]
            add(tail, right, left)
            add(head, left, right)
            suspects += [(tail, right), (right, head), (head, left), (left, tail)]
            flips_left -= 1
    return [(a, b, c) for (a, b), c in apexes.items() if a < b and a < c]


def _is_better_flipped(tail: Plan, head: Plan, left: Plan, right: Plan) -> bool:
    """Whether the angles that face the edge add up to more than a half turn, in a quadrilateral that is convex."""
    left_sine, left_cosine = _products(left, tail, head)
    right_sine, right_cosine = _products(right, head, tail)
    if left_sine * right_cosine + left_cosine * right_sine > -_LEAST_GAIN:
        return False
    return min(_products(tail, right, left)[0], _products(head, left, right)[0]) > 0


def _products(origin: Plan, a: Plan, b: Plan) -> tuple[float, float]:
    """The cross and the dot product of the lines from the origin to two points."""
    ax, az, bx, bz = a[0] - origin[0], a[1] - origin[1], b[0] - origin[0], b[1] - origin[1]
    return bx * az - ax * bz, ax * bx + az * bz
