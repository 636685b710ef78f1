"""The loops over a picture's pixels. The models import this when they are first applied, as numba loads slowly."""

import numpy as np

from navarena_gym.kernels.decorators import kernel


@kernel
def add_offsets(channels: np.ndarray, offsets: np.ndarray, draws: np.ndarray, noisy: np.ndarray) -> None:
    """Add to each of the flat `channels` the entry of `offsets` that it has drawn, and clip the sum to a byte."""
    for index in range(len(channels)):
        noisy[index] = min(max(np.int32(channels[index]) + offsets[draws[index]], 0), 255)


@kernel
def measure_depth(
    steps: np.ndarray,
    pixel_offsets: np.ndarray,
    step_offsets: np.ndarray,
    draws: np.ndarray,
    steps_at_one_metre: np.float32,
    metres: np.ndarray,
) -> None:
    """Read each pixel's disparity from a jittered place in `steps`, add noise, round it, and convert it to `metres`."""
    height, width = steps.shape
    for row in range(height):
        for column in range(width):
            source_row = min(max(row + pixel_offsets[draws[0, row, column]], 0), height - 1)
            source_column = min(max(column + pixel_offsets[draws[1, row, column]], 0), width - 1)
            measured = np.rint(steps[source_row, source_column] + step_offsets[draws[2, row, column]])
            metres[row, column] = steps_at_one_metre / measured if measured >= 1 else 0


@kernel
def look_up_ratios(depth: np.ndarray, table: np.ndarray, first_entries: np.ndarray, ratios: np.ndarray) -> None:
    """Give each pixel its cell's ratio, which is linear between those for 1, 3, 5, 7 and 9 m and constant beyond."""
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            position = min(max((depth[row, column] - np.float32(1)) / np.float32(2), np.float32(0)), np.float32(4))
            nearer = min(int(position), 3)
            entry = first_entries[row, column] + nearer
            ratios[row, column] = table[entry] + (position - np.float32(nearer)) * (table[entry + 1] - table[entry])
