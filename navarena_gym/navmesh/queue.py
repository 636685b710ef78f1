"""A priority queue of small integers whose priorities can be lowered.

It is a binary heap in an array of `QUEUED`: row i holds the `priority` and `place` of item i, and the `item` at
place i. The caller keeps the size.
"""

from typing import Any

import numpy as np

from navarena_gym.core.kernels import inlined

NOT_QUEUED = -1


@inlined
def enqueue(queue: np.ndarray, size: int, item: int, priority: Any) -> int:
    """Add an item whose `place` is NOT_QUEUED, or lower the priority of one that is there. Returns the new size."""
    queue[item].priority = priority
    if queue[item].place != NOT_QUEUED:
        _rise(queue, np.int64(queue[item].place), item)
        return size
    _rise(queue, size, item)
    return size + 1


@inlined
def dequeue(queue: np.ndarray, size: int) -> int:
    """Remove the item of least priority. The size is then one less."""
    first, last = np.int64(queue[0].item), np.int64(queue[size - 1].item)
    place, child = 0, 1
    while child < size - 1:
        if child + 1 < size - 1:
            child += queue[queue[child].item].priority > queue[queue[child + 1].item].priority
        _put(queue, place, np.int64(queue[child].item))
        place, child = child, 2 * child + 1
    _rise(queue, place, last)
    queue[first].place = NOT_QUEUED
    return int(first)


@inlined
def _rise(queue: np.ndarray, place: Any, item: Any) -> None:
    while place > 0:
        above = np.int64(queue[(place - 1) >> 1].item)
        if not queue[above].priority > queue[item].priority:
            break
        _put(queue, place, above)
        place = (place - 1) >> 1
    _put(queue, place, item)


@inlined
def _put(queue: np.ndarray, place: Any, item: Any) -> None:
    queue[place].item, queue[item].place = item, place
