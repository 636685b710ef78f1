"""What searches work with: a priority queue, and memory that is made once a kernel call and shared by its queries.

The queue holds small integers whose priorities can be lowered. It is a binary heap in an array of `QUEUED`: row i
holds the `item` at place i with its `priority`, and the `place` of item i. The caller keeps the size.
"""

from typing import Any, NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, subroutine

QUEUED = np.dtype([("priority", np.float32), ("item", np.uint32), ("place", np.int32)], align=True)
NOT_QUEUED = -1

NODE = np.dtype(
    [
        ("position", np.float32, (3,)),
        ("remaining", np.float32),  # The heuristic, which is fixed along with the position.
        ("cost", np.float32),
        ("estimate", np.float32),
        ("parent", np.int32),
    ],
    align=True,
)


@inlined
def enqueue(queue: np.ndarray, size: int, item: int, priority: Any) -> int:
    """Add an item whose `place` is NOT_QUEUED, or lower the priority of one that is there. Returns the new size."""
    is_new = queue[item].place == NOT_QUEUED
    _rise(queue, np.int64(size if is_new else queue[item].place), np.uint32(item), priority)
    return size + is_new


@inlined
def dequeue(queue: np.ndarray, size: int) -> int:
    """Remove the item of least priority. The size is then one less."""
    first, last, last_priority = queue[0].item, queue[size - 1].item, queue[size - 1].priority
    place, child = 0, 1
    while child < size - 1:
        child += (child + 1 < size - 1) & (queue[child].priority > queue[child + 1].priority)
        _put(queue, place, queue[child].item, queue[child].priority)
        place, child = child, 2 * child + 1
    _rise(queue, place, last, last_priority)
    queue[first].place = NOT_QUEUED
    return int(np.int64(first))


@inlined
def _rise(queue: np.ndarray, place: Any, item: Any, priority: Any) -> None:
    while place > 0:
        above = (place - 1) >> 1
        if not queue[above].priority > priority:
            break
        _put(queue, place, queue[above].item, queue[above].priority)
        place = above
    _put(queue, place, item, priority)


@inlined
def _put(queue: np.ndarray, place: Any, item: Any, priority: Any) -> None:
    queue[place].item, queue[place].priority, queue[item].place = item, priority, place


class Scratch(NamedTuple):
    seen: np.ndarray  # One flag a polygon.
    nodes: np.ndarray
    queue: np.ndarray
    corridor: np.ndarray


@subroutine
def new_scratch(polygon_count: int) -> Scratch:
    return Scratch(
        np.empty(polygon_count, np.bool_),
        np.empty(polygon_count, NODE),
        np.empty(polygon_count, QUEUED),
        np.empty(polygon_count, np.int32),
    )


@inlined
def forget_polygons(scratch: Scratch, polygon_count: int) -> None:
    for index in range(polygon_count):
        scratch.seen[index] = False
