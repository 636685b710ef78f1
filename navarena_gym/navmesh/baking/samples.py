"""Samples the height of the floor along a polygon's edges and inside it.

All is in single precision, in metres from the grid's lower corner: an error of exactly one level is common, and
rounding decides whether Habitat tolerates it.
"""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, subroutine

MOST_EDGE_STEPS = 31

_SEARCH_RADIUS = 16
_ZERO, _ONE = np.float32(0), np.float32(1)
# Habitat shifts samples by up to a tenth of a cell, using these multipliers, so that no four lie on a circle.
_JITTER_X, _JITTER_Z = 0xB343, 0x3841

Point = tuple[np.float32, np.float32, np.float32]


class Ground(NamedTuple):
    """The floor, and how closely to follow it."""

    first_cells: np.ndarray
    levels: np.ndarray
    walkable: np.ndarray
    regions: np.ndarray
    stride: int
    rows: int
    climb: int
    cell_size: np.float32
    cell_height: np.float32
    spacing: np.float32
    tolerance: np.float32


@inlined
def point_at(points: np.ndarray, row: int) -> Point:
    return points[row, 0], points[row, 1], points[row, 2]


@inlined
def set_point(points: np.ndarray, row: int, point: Point) -> None:
    points[row, 0], points[row, 1], points[row, 2] = point


@subroutine
def plan_distance(a: Point, b: Point) -> np.float32:
    run_x, run_z = b[0] - a[0], b[2] - a[2]
    return np.float32(math.sqrt(run_x * run_x + run_z * run_z))


@subroutine
def sample_edge(ground: Ground, region: int, tail: Point, head: Point, samples: np.ndarray, needed: np.ndarray) -> int:
    """Fill `samples` from tail to head, and mark those needed to stay within tolerance. Returns the last one's row."""
    steps = min(1 + int(plan_distance(tail, head) / ground.spacing), MOST_EDGE_STEPS)
    for step in range(steps + 1):
        x, y, z = _between(tail, head, np.float32(step) / np.float32(steps))
        set_point(samples, step, (x, _height_at(ground, region, x, y, z), z))
        needed[step] = step == steps
    start = as_index(0)
    while start < steps:
        end = start + 1
        while not needed[end]:
            end += 1
        split, worst = start, ground.tolerance * ground.tolerance
        for step in range(start + 1, end):
            stray = _squared_stray(point_at(samples, step), point_at(samples, start), point_at(samples, end))
            if stray > worst:
                split, worst = step, stray
        if split > start:
            needed[split] = True
        else:
            start = end
    return steps


@subroutine
def sample_inside(ground: Ground, region: int, corners: np.ndarray, corner_count: int, samples: np.ndarray) -> int:
    """Fill `samples` from a lattice, clear of the edges. Returns how many: none for a narrow polygon."""
    spacing, widest = ground.spacing, _ZERO
    lower = upper = point_at(corners, as_index(0))
    for side in range(corner_count):
        tail, head = point_at(corners, side), point_at(corners, (side + 1) % corner_count)
        lower = min(lower[0], tail[0]), min(lower[1], tail[1]), min(lower[2], tail[2])
        upper = max(upper[0], tail[0]), max(upper[1], tail[1]), max(upper[2], tail[2])
        widest = _ZERO
        for corner in range(corner_count):
            widest = max(widest, _plan_stray(point_at(corners, corner), tail, head))
        if np.float32(math.sqrt(widest)) < spacing + spacing:
            return 0

    count, middle = as_index(0), (lower[1] + upper[1]) * np.float32(0.5)
    for row in range(int(lower[2] / spacing), math.ceil(upper[2] / spacing)):
        for column in range(int(lower[0] / spacing), math.ceil(upper[0] / spacing)):
            x, z = np.float32(column) * spacing, np.float32(row) * spacing
            # Habitat compares the squared distance with half the spacing, which leaves a wider margin than that.
            if _squared_margin(corners, corner_count, (x, middle, z)) >= spacing * np.float32(0.5):
                y = _height_at(ground, region, x, middle, z)
                x += _jitter(count * _JITTER_X, ground.cell_size)
                z += _jitter(count * _JITTER_Z, ground.cell_size)
                set_point(samples, count, (x, y, z))
                count += 1
    return count


@subroutine
def _height_at(ground: Ground, region: int, x: np.float32, expected: np.float32, z: np.float32) -> np.float32:
    """The region's height at a point; just outside the region, that of the floor that carries on from it."""
    cells_a_metre, stride = _ONE / ground.cell_size, ground.stride
    column, row = int(x * cells_a_metre + np.float32(0.01)) + 1, int(z * cells_a_metre + np.float32(0.01)) + 1
    first_cells, levels = ground.first_cells, ground.levels
    level, least_gap, radius = as_index(-1), np.float32(np.inf), as_index(-1)
    while level < 0 and radius < _SEARCH_RADIUS:
        radius += 1
        west, east = max(column - radius, 0), min(column + radius + 1, stride)
        for near_row in range(max(row - radius, 0), min(row + radius + 1, ground.rows)):
            for cell in range(first_cells[near_row * stride + west], first_cells[near_row * stride + east]):
                gap = abs(np.float32(levels[cell]) * ground.cell_height - expected)
                if (ground.regions[cell] == region) & (gap < least_gap):
                    level, least_gap = as_index(levels[cell]), gap
    if level < 0:
        return expected
    found, reach = level, 2 * radius * ground.climb
    if row < ground.rows and column < stride:
        for cell in range(first_cells[row * stride + column], first_cells[row * stride + column + 1]):
            if ground.walkable[cell] & (abs(levels[cell] - level) <= reach):
                found, reach = as_index(levels[cell]), abs(levels[cell] - level)
    return np.float32(found) * ground.cell_height


@subroutine
def _squared_margin(corners: np.ndarray, corner_count: int, point: Point) -> np.float32:
    """From a point to the polygon's outline in plan view; 0 outside it."""
    margin, tail = np.float32(np.inf), point_at(corners, corner_count - 1)
    for corner in range(corner_count):
        head = point_at(corners, corner)
        if (point[0] - tail[0]) * (head[2] - tail[2]) < (head[0] - tail[0]) * (point[2] - tail[2]):
            return _ZERO
        margin, tail = min(margin, _plan_stray(point, tail, head)), head
    return margin


@subroutine
def _plan_stray(point: Point, tail: Point, head: Point) -> np.float32:
    return _squared_stray((point[0], _ZERO, point[2]), (tail[0], _ZERO, tail[2]), (head[0], _ZERO, head[2]))


@subroutine
def _squared_stray(point: Point, tail: Point, head: Point) -> np.float32:
    x, y, z = head[0] - tail[0], head[1] - tail[1], head[2] - tail[2]
    along = x * (point[0] - tail[0]) + y * (point[1] - tail[1]) + z * (point[2] - tail[2])
    x, y, z = _between(tail, head, min(along / (x * x + y * y + z * z), _ONE) if along > 0 else _ZERO)
    x, y, z = x - point[0], y - point[1], z - point[2]
    return x * x + y * y + z * z


@subroutine
def _between(a: Point, b: Point, fraction: np.float32) -> Point:
    return a[0] + (b[0] - a[0]) * fraction, a[1] + (b[1] - a[1]) * fraction, a[2] + (b[2] - a[2]) * fraction


@subroutine
def _jitter(seed: int, cell_size: np.float32) -> np.float32:
    return (np.float32(seed & 0xFFFF) / np.float32(0xFFFF) * np.float32(2) - _ONE) * cell_size * np.float32(0.1)
