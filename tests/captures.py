"""Captures whose truth is known: a generated house as splats, knocked about as a real one would be."""

import math
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from navarena_gym.scenes.houses.house_scene import SplatHouseScene
from navarena_gym.scenes.houses.meshing import house_mesh
from navarena_gym.scenes.maps.occupancy import map_of_mesh
from navarena_gym.scenes.splats.cloud import Splats


class Disturbed(NamedTuple):
    splats: Splats
    matrix: np.ndarray  # From the house's frame, with Z up, to the capture's.


def blob(positions, size, rng):
    count = len(positions)
    arrays = (positions, rng.uniform(0.3, 1, (count, 3)) * size, Rotation.random(count, rng).as_quat())
    return Splats(*map(np.float32, (*arrays, rng.uniform(0.3, 1, count), rng.random((count, 3)))))


def joined(*parts):
    return Splats(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Splats)[:5]))


def disturbed(splats, degrees=(17, -11, 40), seed=0, floaters=0.005):
    """Tilted, shifted, jittered by 5 mm, and sprinkled with floaters inside and for 3 m around."""
    rng = np.random.default_rng(seed)
    lower, upper = splats.positions.min(axis=0) - 3, splats.positions.max(axis=0) + 3
    cloud = joined(splats, blob(rng.uniform(lower, upper, (round(floaters * len(splats)), 3)), 0.05, rng))
    cloud.positions[:] += rng.normal(0, 0.005, cloud.positions.shape)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([Rotation.from_euler("xyz", degrees, True).as_matrix(), (3.0, -7.0, 1.4)])
    return Disturbed(cloud.transformed(matrix[:3, :3], matrix[:3, 3]), matrix)


def true_map(house_name):
    """From the house's triangles. Its floors run on under its walls, and the slits inside those are no free space."""
    grid = map_of_mesh(house_mesh(SplatHouseScene.named(house_name).house, colored=False))
    wide = ndimage.binary_erosion(grid.free, np.ones((3, 3)))
    return replace(grid, free=ndimage.binary_propagation(wide, mask=grid.free))


def recovery(truth, grid, house_to_aligned):
    """The floor's error in degrees, its worst error in metres, and the IoU of free space."""
    rows, columns = np.nonzero(truth.free)
    floor = np.column_stack([truth.in_metres(np.column_stack([columns, rows]) + 0.5), 0 * rows, 0 * rows + 1])
    floor = floor @ house_to_aligned.T
    cells = np.floor(grid.in_cells(floor)).astype(int).clip(0, np.subtract(grid.free.shape[::-1], 1))
    both = grid.free[cells[:, 1], cells[:, 0]].sum()
    degrees = math.degrees(math.acos(min(1, house_to_aligned[2, 2])))
    return degrees, np.abs(floor[:, 2]).max(), both / (len(floor) + grid.free.sum() - both)
