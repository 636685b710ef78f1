"""The voxel grid of a bake, and the settings measured in its cells."""

import math
from dataclasses import dataclass, fields

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_number
from navarena_gym.navmesh.layout import MAX_CORNERS
from navarena_gym.navmesh.settings import BakeSettings

MOST_COLUMNS = 25_000_000
MOST_CELLS_A_SIDE = 30_000
FARTHEST_VERTEX = 100_000  # Metres. Beyond this, single precision is coarser than a centimetre.

_LENGTHS = ("cell_size", "cell_height", "body_height")
_LEAST_LENGTH, _MOST_SETTING = 1e-4, 1e4


class LimitError(Exception):
    """The bake would outgrow its memory or the file format."""

    def __init__(self, limit: int, things: str) -> None:
        super().__init__(f"more than {limit:,} {things}")


@dataclass(frozen=True)
class Grid:
    """Columns run along X, then Z, inside an empty border one column wide. Heights are counted in levels."""

    lower: np.ndarray
    upper: np.ndarray
    cell_size: np.float32
    cell_height: np.float32
    width: int
    depth: int
    headroom: int
    climb: int
    radius: int

    @classmethod
    def around(cls, vertices: np.ndarray, settings: BakeSettings) -> "Grid":
        # Adding zero drops the sign of -0.0, which a minimum keeps on some processors only.
        lower, upper = (np.array([pick(axis) for axis in vertices.T]) + np.float32(0) for pick in (np.min, np.max))
        # Single precision throughout: Habitat's rounding decides, for one, how many cells a radius covers.
        cell_size, cell_height = np.float32(settings.cell_size), np.float32(settings.cell_height)
        with np.errstate(over="ignore"):
            cells = (upper - lower) / np.array([cell_size, cell_height, cell_size]) + np.float32(0.5)
        if cells.max() > MOST_CELLS_A_SIDE:
            raise LimitError(MOST_CELLS_A_SIDE, "cells a side")
        width, depth = int(cells[0]), int(cells[2])
        if width * depth > MOST_COLUMNS:
            raise LimitError(MOST_COLUMNS, "grid columns")
        if max(-lower.min(), upper.max()) > FARTHEST_VERTEX:
            raise LimitError(FARTHEST_VERTEX, "m between the origin and a vertex")
        headroom = math.ceil(np.float32(settings.body_height) / cell_height)
        climb = math.floor(np.float32(settings.climb) / cell_height)
        radius = math.ceil(np.float32(settings.body_radius) / cell_size)
        return cls(lower, upper, cell_size, cell_height, width, depth, headroom, climb, radius)

    @property
    def stride(self) -> int:
        return self.width + 2

    @property
    def column_count(self) -> int:
        return self.stride * (self.depth + 2)

    def offsets(self, points: np.ndarray) -> np.ndarray:
        """Metres from the lower corner, for rows of x, level and z."""
        return points.astype(np.float32) * np.array([self.cell_size, self.cell_height, self.cell_size])


def check_settings(settings: BakeSettings) -> None:
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name in _LENGTHS:
            check_number(field.name, value, above=_LEAST_LENGTH, below=_MOST_SETTING)
        elif value != 0:
            check_number(field.name, value, below=90 if field.name == "slope" else _MOST_SETTING)
    if not 3 <= settings.corners_per_polygon <= MAX_CORNERS:
        raise SettingError(f"corners_per_polygon must be from 3 to {MAX_CORNERS}, not {settings.corners_per_polygon}")
