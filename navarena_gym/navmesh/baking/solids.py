"""Rasterises triangles into spans: the stretches of each column that are solid.

A triangle is clipped to each row of the grid, and each piece to each cell. The lowest and highest point of what is left
in a cell make a span, which merges with any that it touches. A span can be walked on if a gentle enough triangle lies
within a step of its top.
"""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, kernel
from navarena_gym.navmesh.baking.grid import Grid, LimitError

MOST_SPANS = 30_000_000
MOST_VISITS = 2_000_000_000
SKY = 0xFFFF

# Each column is a list that runs upward and ends at span 0, whose `low` is the sky.
SPAN = np.dtype([("above", "u4"), ("low", "u2"), ("high", "u2"), ("walkable", "?")], align=True)

# The pieces into which a triangle is sliced.
_TRIANGLE, _ROW, _CELL, _COPY = range(4)
_MOST_PIECE_CORNERS = 12
_DONE, _OUT_OF_SPANS, _OUT_OF_VISITS = range(3)


class Solids(NamedTuple):
    lowest: np.ndarray  # The first span of each column.
    spans: np.ndarray


def rasterise(vertices: np.ndarray, triangles: np.ndarray, grid: Grid, slope: float) -> Solids:
    capacity = min(4 * grid.column_count, MOST_SPANS)
    least_upness = _cosine(slope)
    pieces = np.empty((4, 2 * _MOST_PIECE_CORNERS, 3), np.float32)
    while True:
        lowest, spans = np.zeros(grid.column_count, np.uint32), np.empty(capacity, SPAN)
        spans[0] = (0, SKY, SKY, False)
        outcome, used = _rasterise(
            vertices,
            triangles,
            least_upness,
            grid.lower,
            grid.upper[1] - grid.lower[1],
            grid.cell_size,
            grid.cell_height,
            grid.width,
            grid.depth,
            grid.climb,
            MOST_VISITS,
            pieces,
            lowest,
            spans,
        )
        if outcome == _DONE:
            return Solids(lowest, spans[:used])
        if outcome == _OUT_OF_VISITS:
            raise LimitError(MOST_VISITS, "cells under its triangles")
        if capacity == MOST_SPANS:
            raise LimitError(MOST_SPANS, "solid spans")
        capacity = min(4 * capacity, MOST_SPANS)


def _cosine(degrees: float) -> np.float32:
    """By its series, since a maths library's last digit differs between platforms."""
    angle = float(np.float32(degrees) / np.float32(180) * np.float32(math.pi))
    total = 1.0
    for power in range(24, 0, -2):
        total = 1 - total * angle * angle / (power * (power - 1))
    return np.float32(total)


@kernel
def _rasterise(
    vertices: np.ndarray,
    triangles: np.ndarray,
    least_upness: np.float32,
    lower: np.ndarray,
    height: np.float32,
    cell_size: np.float32,
    cell_height: np.float32,
    width: int,
    depth: int,
    climb: int,
    most_visits: int,
    pieces: np.ndarray,
    lowest: np.ndarray,
    spans: np.ndarray,
) -> tuple[int, int]:
    """Slice each triangle into rows, and each row into cells. Returns the outcome and the number of spans."""
    cells_a_metre, levels_a_metre = np.float32(1) / cell_size, np.float32(1) / cell_height
    x_axis, y_axis, z_axis = as_index(0), as_index(1), as_index(2)
    rest = as_index(_TRIANGLE)
    used, visits = as_index(1), as_index(0)
    for triangle in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                pieces[rest, corner, axis] = vertices[triangles[triangle, corner], axis]
        walkable = bool(_upness(pieces) > least_upness)
        is_level = pieces[rest, 0, 1] == pieces[rest, 1, 1] == pieces[rest, 2, 1]
        rest_corners = as_index(3)
        north, south = _extent(pieces, rest, rest_corners, z_axis)
        first_z, last_z = _cells_under(north, south, lower[2], cells_a_metre, depth)
        for z in range(first_z, last_z + 1):
            row_end = lower[2] + np.float32(z) * cell_size + cell_size
            row, row_corners = rest, rest_corners
            if z < last_z or south >= row_end:
                row = as_index(_ROW)
                row_corners, rest_corners = _slice_off(pieces, rest, rest_corners, z_axis, row_end, row)
            visits += 1
            if row_corners < 3:
                continue
            west, east = _extent(pieces, row, row_corners, x_axis)
            first_x, last_x = _cells_under(west, east, lower[0], cells_a_metre, width)
            visits += last_x - first_x
            if visits > most_visits:
                return _OUT_OF_VISITS, used
            if used + last_x - first_x >= len(spans):
                return _OUT_OF_SPANS, used
            low = high = as_index(0)
            for x in range(first_x, last_x + 1):
                # Every cell in the midst of a level row gets the same span as the one before it.
                if not (is_level and high and x < last_x - 1):
                    cell_end = lower[0] + np.float32(x) * cell_size + cell_size
                    cell, cell_corners = row, row_corners
                    if x < last_x or east >= cell_end:
                        cell = as_index(_CELL)
                        cell_corners, row_corners = _slice_off(pieces, row, row_corners, x_axis, cell_end, cell)
                    if cell_corners < 3:
                        continue
                    bottom, top = _extent(pieces, cell, cell_corners, y_axis)
                    low = max(int((bottom - lower[1]) * levels_a_metre), 0)
                    high = max(math.ceil(min(top - lower[1], height) * levels_a_metre), low + 1)
                used = _add_span(lowest, spans, used, (z + 1) * (width + 2) + x + 1, low, high, walkable, climb)
    return _DONE, used


@inlined
def _upness(pieces: np.ndarray) -> np.float32:
    """The Y of the triangle's unit normal; NaN if it has no area."""
    x, y, z = pieces[_TRIANGLE, 0, 0], pieces[_TRIANGLE, 0, 1], pieces[_TRIANGLE, 0, 2]
    ux, uy, uz = pieces[_TRIANGLE, 1, 0] - x, pieces[_TRIANGLE, 1, 1] - y, pieces[_TRIANGLE, 1, 2] - z
    vx, vy, vz = pieces[_TRIANGLE, 2, 0] - x, pieces[_TRIANGLE, 2, 1] - y, pieces[_TRIANGLE, 2, 2] - z
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    return y * (np.float32(1) / np.float32(math.sqrt(x * x + y * y + z * z)))


@inlined
def _extent(pieces: np.ndarray, piece: int, corners: int, axis: int) -> tuple[np.float32, np.float32]:
    least = most = pieces[piece, 0, axis]
    for corner in range(1, corners):
        least, most = min(least, pieces[piece, corner, axis]), max(most, pieces[piece, corner, axis])
    return least, most


@inlined
def _cells_under(
    least: np.float32, most: np.float32, origin: np.float32, cells_a_metre: np.float32, cells: int
) -> tuple[int, int]:
    first, last = int((least - origin) * cells_a_metre), int((most - origin) * cells_a_metre)
    return max(min(first, cells - 1), 0), min(last, cells - 1)


@inlined
def _slice_off(
    pieces: np.ndarray, whole: int, corners: int, axis: int, limit: np.float32, part: int
) -> tuple[int, int]:
    """Move what lies before `limit` from one piece to another. Returns the corners of the part and of what is left."""
    before = after = as_index(0)
    for corner in range(corners):
        for each in range(3):
            pieces[_COPY, corner, each] = pieces[whole, corner, each]
    previous = corners - 1
    for corner in range(corners):
        was_short, is_short = limit - pieces[_COPY, previous, axis], limit - pieces[_COPY, corner, axis]
        crosses = (was_short >= 0) != (is_short >= 0)
        if crosses:
            fraction = was_short / (was_short - is_short)
            for each in range(3):
                start = pieces[_COPY, previous, each]
                crossing = start + (pieces[_COPY, corner, each] - start) * fraction
                pieces[part, before, each] = pieces[whole, after, each] = crossing
            before, after = before + 1, after + 1
        # Both pieces are written, and keep the corner only if their count moves on.
        for each in range(3):
            pieces[part, before, each] = pieces[whole, after, each] = pieces[_COPY, corner, each]
        touches = (is_short == 0) & (not crosses)
        before += (is_short > 0) | touches
        after += (is_short < 0) | touches
        previous = corner
    return min(before, _MOST_PIECE_CORNERS - 1), min(after, _MOST_PIECE_CORNERS - 1)


@inlined
def _add_span(
    lowest: np.ndarray, spans: np.ndarray, used: int, column: int, low: int, high: int, walkable: bool, climb: int
) -> int:
    """Put a span into its column, absorbing those that it touches. Returns the number of spans in use."""
    below, above = np.uint32(0), lowest[column]
    while spans[above].high < low:
        below, above = above, spans[above].above
    slot = np.uint32(used)
    while spans[above].low <= high:
        absorbed = spans[above]
        low, high = min(low, as_index(absorbed.low)), max(high, as_index(absorbed.high))
        walkable |= absorbed.walkable & (high - absorbed.high <= climb)
        slot, above = above, absorbed.above
    span = spans[slot]
    span.above, span.low, span.high, span.walkable = above, low, high, walkable
    if below:
        spans[below].above = slot
    else:
        lowest[column] = slot
    return used + (slot == used)
