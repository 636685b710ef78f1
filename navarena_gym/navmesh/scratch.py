"""Working memory for searches, made once a kernel call and shared by all of its queries."""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, subroutine
from navarena_gym.navmesh.queue import QUEUED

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
