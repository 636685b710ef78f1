"""The loops over a picture's pixels. The models import this when they are first applied, as numba loads slowly.

Random bits are a hash of a key and a place in the picture, so threads can share the work without changing the result.
"""

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel

_CHUNK = 4096  # Channels whose draws are made at once, and stay in the cache.


@inlined
def _draw(key: int, first: int, words: np.ndarray) -> None:
    """Fill `words` with the outputs of SplitMix64 (Steele, Lea and Flood, 2014) from number `first` on."""
    for place in range(len(words)):
        bits = np.uint64(key) + np.uint64(first + place) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        words[place] = bits ^ bits >> np.uint64(31)


@kernel
def add_offsets(
    share: int, shares: int, key: int, channels: np.ndarray, offsets: np.ndarray, noisy: np.ndarray
) -> None:
    """Add to each of the flat `channels` a random one of the 65,536 `offsets`, and clip the sum to a byte."""
    words, drawn = np.empty(_CHUNK // 4, np.uint64), np.empty(_CHUNK, np.int16)
    draws = words.view(np.uint16)
    for start in range(share * _CHUNK, len(channels), shares * _CHUNK):
        _draw(key, start // 4, words)
        source, target = channels[start : start + _CHUNK], noisy[start : start + _CHUNK]
        for index in range(len(source)):
            drawn[index] = offsets[draws[index]]
        for index in range(len(source)):
            target[index] = min(max(np.int32(source[index]) + drawn[index], 0), 255)


@kernel
def find_disparities(
    share: int,
    shares: int,
    metres: np.ndarray,
    table: np.ndarray,
    first_entries: np.ndarray,
    limits: tuple[np.float32, np.float32, np.float32],
    steps: np.ndarray,
) -> None:
    """Give each pixel its disparity before any random noise, at half resolution. It is infinite with no reading.

    A cell's ratio in the `table`, if there is one, is linear between those for 1, 3, 5, 7 and 9 m and constant beyond.
    """
    (height, width), (farthest, smallest_ratio, steps_at_one_metre) = metres.shape, limits
    for row in range(height * share // shares, height * (share + 1) // shares):
        for column in range(0, width, 2):
            depth = metres[row & -2, column]
            is_read = 0 < depth < farthest
            exact = steps_at_one_metre / depth if is_read else np.float32(np.inf)
            position = min(max((depth - np.float32(1)) * np.float32(0.5), np.float32(0)), np.float32(4))
            nearer = min(int(position), 3) if is_read else 0
            for pixel in range(column, min(column + 2, width)):
                ratio = np.float32(1)
                if len(table) and is_read:
                    entry = first_entries[row, pixel] + nearer
                    ratio = table[entry] + (position - np.float32(nearer)) * (table[entry + 1] - table[entry])
                steps[row, pixel] = exact * ratio if ratio >= smallest_ratio else np.inf


@kernel
def measure_depth(
    share: int,
    shares: int,
    key: int,
    steps: np.ndarray,
    pixel_offsets: np.ndarray,
    step_offsets: np.ndarray,
    steps_at_one_metre: np.float32,
    metres: np.ndarray,
) -> None:
    """Read each pixel's disparity from a jittered place in `steps`, add noise, round it, and convert it to `metres`."""
    height, width = steps.shape
    words, read = np.empty(width, np.uint64), np.empty(width, np.float32)
    draws = words.view(np.uint16).reshape(width, 4)
    for row in range(height * share // shares, height * (share + 1) // shares):
        _draw(key, row * width, words)
        for column in range(width):
            source_row = min(max(row + pixel_offsets[draws[column, 0]], 0), height - 1)
            source_column = min(max(column + pixel_offsets[draws[column, 1]], 0), width - 1)
            read[column] = steps[np.uint32(source_row), np.uint32(source_column)] + step_offsets[draws[column, 2]]
        for column in range(width):
            measured = np.rint(read[column])
            metres[row, column] = steps_at_one_metre / measured if measured >= 1 else np.float32(0)
