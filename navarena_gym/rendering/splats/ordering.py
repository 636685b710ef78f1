"""Sorting for the walk. An entry is an int64 with a key in its upper half and a number in its lower half.

The bits of positive floats are in the same order as the floats, so a depth serves as a key.
"""

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, subroutine
from navarena_gym.kernels.memory import Pointer, advance, scratch

KEY_SHIFT = 32
NUMBER_MASK = (1 << KEY_SHIFT) - 1

_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS
_FEW = 24


@inlined
def make_entry(key: int, number: int) -> int:
    return as_index(key) << KEY_SHIFT | number


@inlined
def push(heap: Pointer, size: int, entry: int) -> None:
    """Add to a binary heap of `size` entries."""
    while size and heap[(size - 1) >> 1] > entry:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = entry


@inlined
def pop(heap: Pointer, size: int) -> int:
    """Take the least from a binary heap of `size` entries."""
    least, last, hole, child = heap[0], heap[size - 1], 0, 1
    while child < size - 1:
        child += heap[child + 1] < heap[child]
        if last <= heap[child]:
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = last
    return least


@inlined
def sort_splats(entries: Pointer, count: int, spare: Pointer, ranks: Pointer) -> None:
    """By depth and then by rank, which spoils the keys. A wall that is seen squarely has one depth all over."""
    _sort_by_key(entries, count, spare)
    first = 0
    for end in range(1, count + 1):
        if end == count or entries[end] >> KEY_SHIFT != entries[first] >> KEY_SHIFT:
            if end - first > 1:
                for index in range(first, end):
                    number = entries[index] & NUMBER_MASK
                    entries[index] = make_entry(ranks[number], number)
                _sort_by_key(advance(entries, first), end - first, spare)
            first = end


@subroutine
def _sort_by_key(entries: Pointer, count: int, spare: Pointer) -> None:
    if count <= _FEW:
        for end in range(1, count):
            entry, hole = entries[end], end
            while hole and entries[hole - 1] > entry:
                entries[hole] = entries[hole - 1]
                hole -= 1
            entries[hole] = entry
        return
    least = greatest = entries[0]
    for index in range(count):
        least, greatest = min(least, entries[index]), max(greatest, entries[index])
    least &= ~NUMBER_MASK
    source, target, shift = entries, spare, KEY_SHIFT
    starts = scratch(_DIGITS, np.int32)
    while shift < 64 and (greatest - least) >> shift:
        for digit in range(_DIGITS):
            starts[digit] = 0
        for index in range(count):
            starts[(source[index] - least) >> shift & _DIGITS - 1] += 1
        total = 0
        for digit in range(_DIGITS):
            starts[digit], total = total, total + starts[digit]
        for index in range(count):
            digit = (source[index] - least) >> shift & _DIGITS - 1
            target[starts[digit]] = source[index]
            starts[digit] += 1
        source, target, shift = target, source, shift + _DIGIT_BITS
    if (shift - KEY_SHIFT) // _DIGIT_BITS % 2:
        for index in range(count):
            entries[index] = spare[index]
