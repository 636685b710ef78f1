"""Walks round every patch of equally labelled cells."""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel
from navarena_gym.navmesh.baking.floor import Floor
from navarena_gym.navmesh.baking.grid import LimitError

MOST_BORDER_SIDES = 4_000_000


class Borders(NamedTuple):
    """Closed loops of cell sides, end to end, in the order of their first cells."""

    starts: np.ndarray  # Of each loop, and one past the last.
    cells: np.ndarray
    sides: np.ndarray
    beyond: np.ndarray  # The label across each side.


def trace_borders(floor: Floor, labels: np.ndarray) -> Borders:
    """Cells labelled 0 belong to no patch."""
    unwalked = np.zeros(len(labels), np.uint8)
    total = _mark_sides(floor.links, labels, unwalked)
    if total > MOST_BORDER_SIDES:
        raise LimitError(MOST_BORDER_SIDES, "cell sides along edges")
    starts, cells, sides = np.zeros((3, total + 1), np.int64)
    loops = _walk_loops(floor.links, unwalked.copy(), unwalked, starts, cells, sides)
    cells, sides = cells[:total], sides[:total]
    return Borders(starts[: loops + 1], cells, sides, labels[floor.links[cells, sides]])


@kernel
def _mark_sides(links: np.ndarray, labels: np.ndarray, marks: np.ndarray) -> int:
    total = as_index(0)
    for cell in range(len(labels)):
        if labels[cell]:
            for side in range(4):
                if labels[links[cell, side]] != labels[cell]:
                    marks[cell] |= 1 << side
                    total += 1
    return total


@kernel
def _walk_loops(
    links: np.ndarray, marks: np.ndarray, unwalked: np.ndarray, starts: np.ndarray, cells: np.ndarray, sides: np.ndarray
) -> int:
    loops = count = as_index(0)
    for first_cell in range(len(marks)):
        if not unwalked[first_cell]:
            continue
        for first_side in range(4):
            cell, side = first_cell, first_side
            while unwalked[cell] >> side & 1:
                unwalked[cell] ^= 1 << side
                cells[count], sides[count] = cell, side
                count += 1
                # Keep a hand on the wall: turn along it, or step through the gap and turn back toward it.
                side = (side + 1) & 3
                while not marks[cell] >> side & 1:
                    cell, side = as_index(links[cell, side]), (side + 3) & 3
            if count > starts[loops]:
                loops += 1
                starts[loops] = count
    return loops
