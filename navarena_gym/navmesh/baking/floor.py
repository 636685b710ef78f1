"""Finds the cells of floor between solid spans, how they join, and how far each is from an edge."""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel
from navarena_gym.navmesh.baking.grid import Grid, LimitError
from navarena_gym.navmesh.baking.solids import Solids

MOST_CELLS = 10_000_000
MOST_LAYERS = 128

# A cell's sides, in the order in which a walk round it meets them.
WEST, SOUTH, EAST, NORTH = range(4)  # -X, +Z, +X, -Z

# Distances are in half cells.
STRAIGHT, DIAGONAL = 2, 3


class Floor(NamedTuple):
    """Cells are the tops of spans with headroom, column by column from the bottom up. Cell 0 stands for none."""

    first_cells: np.ndarray  # Of each column, and one past the last.
    columns: np.ndarray
    levels: np.ndarray
    ceilings: np.ndarray
    links: np.ndarray  # (N, 4): the cell within a step on each side.
    walkable: np.ndarray  # Gentle enough, and not on a ledge.


def find_floor(solids: Solids, grid: Grid) -> Floor:
    capacity = min(len(solids.spans), MOST_CELLS + 1)
    first_cells, undersides = np.empty(grid.column_count + 1, np.uint32), np.empty(grid.column_count, np.uint16)
    columns, walkable = np.zeros(capacity, np.uint32), np.zeros(capacity, bool)
    levels, ceilings = np.zeros((2, capacity), np.uint16)
    count = _list_cells(
        *solids, grid.headroom, grid.climb, first_cells, undersides, columns, levels, ceilings, walkable
    )
    if not count:
        raise LimitError(MOST_CELLS, "cells of floor")
    if np.diff(first_cells).max() > MOST_LAYERS:
        raise LimitError(MOST_LAYERS, "floors above one another")

    links = np.zeros((count, 4), np.uint32)
    floor = Floor(first_cells, columns[:count], levels[:count], ceilings[:count], links, walkable[:count])
    _join_cells(*floor, undersides, grid.stride, grid.headroom, grid.climb)
    return floor


def edge_distances(floor: Floor, area: np.ndarray) -> np.ndarray:
    """For each cell, the distance to the outermost cells of `area`, a mask; 0 outside it."""
    distances = np.zeros(len(area), np.uint16)
    _measure_distances(floor.links, area, distances)
    return distances


@kernel
def _list_cells(
    lowest: np.ndarray,
    spans: np.ndarray,
    headroom: int,
    climb: int,
    first_cells: np.ndarray,
    undersides: np.ndarray,
    columns: np.ndarray,
    levels: np.ndarray,
    ceilings: np.ndarray,
    walkable: np.ndarray,
) -> int:
    """Returns the number of cells, or 0 if they do not fit."""
    count = as_index(1)
    for column in range(len(lowest)):
        index = lowest[column]
        first_cells[column], undersides[column] = count, spans[index].low
        within_a_step = as_index(-1)
        while index:
            span = spans[index]
            level, ceiling = as_index(span.high), as_index(spans[span.above].low)
            if ceiling - level > headroom:
                if count == len(levels):
                    return 0
                columns[count], levels[count], ceilings[count] = column, level, ceiling
                # Whatever its slope, a low thing just above walkable ground can be stepped on.
                walkable[count] = span.walkable | (level <= within_a_step)
                count += 1
            within_a_step = level + climb if span.walkable else -1
            index = span.above
    first_cells[len(lowest)] = count
    return count


@kernel
def _join_cells(
    first_cells: np.ndarray,
    columns: np.ndarray,
    levels: np.ndarray,
    ceilings: np.ndarray,
    links: np.ndarray,
    walkable: np.ndarray,
    undersides: np.ndarray,
    stride: int,
    headroom: int,
    climb: int,
) -> None:
    """Link neighbours, and strike out cells beside a drop or on ground that rises more than a step across them."""
    shifts = (-1, stride, 1, -stride)
    for cell in range(1, len(levels)):
        if not walkable[cell]:
            continue
        level, ceiling = as_index(levels[cell]), as_index(ceilings[cell])
        lowest = highest = level
        beside_a_drop = False
        layer = cell - first_cells[columns[cell]]
        for side in range(4):
            column = np.uint32(columns[cell] + shifts[side])
            other, end = first_cells[column], first_cells[np.uint32(column + 1)]
            # Most cells have a neighbour with the same floor and ceiling, which settles that side.
            alike = np.uint32(other + layer)
            if alike < end and (levels[alike] == level) & (ceilings[alike] == ceiling):
                links[cell, side] = alike
                continue
            beside_a_drop |= undersides[column] - level > headroom
            while other < end:
                other_level = as_index(levels[other])
                if other_level > level + climb:
                    break
                opening = min(ceiling, as_index(ceilings[other])) - max(level, other_level)
                if other_level < level - climb:
                    beside_a_drop |= opening > headroom
                elif opening >= headroom:
                    if opening > headroom:
                        lowest, highest = min(lowest, other_level), max(highest, other_level)
                    # Links are made in pairs, so that a walk along an edge always comes back to its start.
                    if not links[cell, side] and not links[other, side ^ 2]:
                        links[cell, side], links[other, side ^ 2] = other, cell
                other = np.uint32(other + 1)
        walkable[cell] = not beside_a_drop and highest - lowest <= climb


@kernel
def _measure_distances(links: np.ndarray, area: np.ndarray, distances: np.ndarray) -> None:
    """A chamfer transform: one sweep carries distances south and east, and another carries them back."""
    for cell in range(len(area)):
        west, south, east, north = links[cell, WEST], links[cell, SOUTH], links[cell, EAST], links[cell, NORTH]
        if area[cell] & area[west] & area[south] & area[east] & area[north]:
            beside = min(distances[west], distances[north])
            across = min(distances[links[west, NORTH]], distances[links[north, EAST]])
            distances[cell] = min(beside + STRAIGHT, across + DIAGONAL)
    for cell in range(len(area) - 1, 0, -1):
        if distances[cell]:
            south, east = links[cell, SOUTH], links[cell, EAST]
            beside = min(distances[east], distances[south])
            across = min(distances[links[east, SOUTH]], distances[links[south, WEST]])
            distances[cell] = min(as_index(distances[cell]), min(beside + STRAIGHT, across + DIAGONAL))
