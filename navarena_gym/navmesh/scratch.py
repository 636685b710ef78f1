"""Working memory for searches, made once a kernel call and shared by all of its queries."""

from typing import NamedTuple

import numpy as np

from navarena_gym.core.kernels import inlined, subroutine

NODE = np.dtype([("position", np.float32, (3,)), ("cost", np.float32), ("parent", np.int32)], align=True)
QUEUED = np.dtype([("priority", np.float32), ("place", np.int32), ("item", np.int32)], align=True)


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
