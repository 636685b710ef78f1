"""A floor plan as a grid of free cells, and the navmesh and the walls that it stands for."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import from_z_up, to_z_up
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.baking.grid import MOST_COLUMNS
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.meshes.mesh import Mesh

MOST_MAP_CELLS = MOST_COLUMNS
USUAL_RESOLUTION, USUAL_BAND = 0.05, (0.1, 0.8)  # Whatever is between these heights is an obstacle.
WALL_HEIGHT = 2.5
_LEVEL = 0.01
_TWO_TRIANGLES = np.array([0, 1, 2, 0, 2, 3], np.int32)


@dataclass(frozen=True)
class OccupancyMap:
    """In ROS's frame, with Z up and the floor at 0."""

    free: np.ndarray  # (rows, columns) bool. Rows run along +Y and columns along +X, so row 0 is a picture's last.
    resolution: float
    origin: tuple[float, float, float]  # The x and y of the first cell's outer corner, and the grid's turn about it.

    @classmethod
    def around(cls, lower: np.ndarray, upper: np.ndarray, resolution: float) -> "OccupancyMap":
        """With no cell free."""
        first = np.floor(np.asarray(lower, float) / resolution)
        columns, rows = np.floor(np.asarray(upper, float) / resolution) - first + 1
        if columns * rows > MOST_MAP_CELLS:
            size = "{:,.0f} by {:,.0f} m".format(*np.subtract(upper, lower))
            raise SettingError(f"A map of {size} at {resolution:g} m would have more than {MOST_MAP_CELLS:,} cells")
        x, y = (first * resolution).round(6).tolist()
        return cls(np.zeros((int(rows), int(columns)), bool), resolution, (x, y, 0.0))

    def in_cells(self, points: np.ndarray) -> np.ndarray:
        """The column and row, with fractions, of points whose first two coordinates are x and y."""
        return (points[..., :2] - self.origin[:2]) @ self._turn / self.resolution

    def in_metres(self, cells: np.ndarray) -> np.ndarray:
        return cells * self.resolution @ self._turn.T + self.origin[:2]

    def navmesh(self, radius: float, name: str) -> NavMesh:
        """Over the cells whose centres are at least `radius` from that of any cell that is not free."""
        clear = _eroded(self.free, radius / self.resolution)
        if not clear.any():
            raise SettingError(f"{name} has no free space in which a body of radius {radius:g} m fits")
        rows, firsts, ends = _runs(clear)
        # Inset, so that none reaches into the next cell. The ground beneath keeps their edges from being ledges.
        strips = _rectangles(firsts + 0.25, rows + 0.25, ends - 0.25, rows + 0.75)
        ground = _rectangles(*np.array([[-1], [-1], [clear.shape[1] + 1], [len(clear) + 1]]))[:, ::-1]
        mesh = self._mesh(np.concatenate([strips, ground]) - (0, 0, _LEVEL))
        settings = BakeSettings(
            self.resolution, _LEVEL, body_radius=0, edge_error=0.8, least_region=0.5 / self.resolution
        )
        return NavMesh(bake_navmesh(mesh.vertices, mesh.triangles, settings, name), f"made from {name}")

    def walls(self) -> Mesh:
        """A floor, a ceiling, and a wall wherever free space ends."""
        floor = _rectangles(*np.array([[0], [0], [self.free.shape[1]], [len(self.free)]]))
        quads = [floor, floor[:, ::-1] + (0, 0, WALL_HEIGHT)]
        for transposed in (False, True):
            steps = np.diff(np.pad(self.free.T if transposed else self.free, ((1, 1), (0, 0))).astype(np.int8), axis=0)
            for side in (1, -1):
                rows, firsts, ends = _runs(steps == side)
                corners = [(ends, 0), (firsts, 0), (firsts, WALL_HEIGHT), (ends, WALL_HEIGHT)]
                wall = np.array([np.broadcast_arrays(along, rows, up) for along, up in corners], float).transpose(
                    2, 0, 1
                )
                wall = wall[..., [1, 0, 2]] if transposed else wall
                quads.append(wall if (side == 1) != transposed else wall[:, ::-1])
        return self._mesh(np.concatenate(quads))

    @property
    def _turn(self) -> np.ndarray:
        sine, cosine = math.sin(self.origin[2]), math.cos(self.origin[2])
        return np.array([[cosine, -sine], [sine, cosine]])

    def _mesh(self, quads: np.ndarray) -> Mesh:
        """From corners that are a column, a row and a height."""
        corners = quads.reshape(-1, 3)
        vertices = from_z_up(np.column_stack([self.in_metres(corners[:, :2]), corners[:, 2]]))
        triangles = 4 * np.arange(len(quads), dtype=np.int32)[:, None] + _TWO_TRIANGLES
        return Mesh(vertices.astype(np.float32), triangles.reshape(-1, 3))


def map_of_mesh(mesh: Mesh, band: tuple[float, float] = USUAL_BAND) -> OccupancyMap:
    """A cell is free if it has floor at height 0, and no surface in the band of heights."""
    corners = to_z_up(mesh.vertices)[mesh.triangles]
    grid = OccupancyMap.around(corners.min(axis=(0, 1))[:2] - 1, corners.max(axis=(0, 1))[:2] + 1, USUAL_RESOLUTION)
    picture = Image.new("1", grid.free.shape[::-1])
    pen = ImageDraw.Draw(picture)
    for heights, is_free in (((-_LEVEL, _LEVEL), 1), (band, 0)):
        outlines, kept = _clipped(corners, *heights)
        # A surface on the line between two cells must fall in the same one whatever the rounding.
        cells = np.floor(grid.in_cells(outlines) + 1e-3).astype(int)
        for outline, flags in zip(cells.tolist(), kept.tolist()):
            pen.polygon([tuple(cell) for cell, flag in zip(outline, flags) if flag], fill=is_free)
    return OccupancyMap(np.array(picture), grid.resolution, grid.origin)


def _clipped(corners: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Of the triangles that reach between two heights: the ends of each edge's part there, and which are real."""
    starts = corners[(corners[..., 2].max(axis=1) >= low) & (corners[..., 2].min(axis=1) <= high)]
    edges = np.stack([starts, np.roll(starts, -1, axis=1)], axis=2)
    heights, rises = edges[..., 2], edges[:, :, 1:, 2] - edges[:, :, :1, 2]
    moved = np.divide(heights.clip(low, high) - heights, rises, out=np.zeros_like(heights), where=rises != 0)
    ends = edges + moved[..., None] * (edges[:, :, 1:] - edges[:, :, :1])
    kept = (heights.max(axis=2) >= low) & (heights.min(axis=2) <= high)
    return ends.reshape(-1, 6, 3), kept.repeat(2, axis=1)


def _eroded(free: np.ndarray, cells: float) -> np.ndarray:
    reach = math.ceil(cells - 1e-6) - 1
    if 2 * reach >= min(free.shape):
        return np.zeros_like(free)
    blocked = np.pad(~free, ((reach, reach), (reach + 1, reach)), constant_values=True).cumsum(axis=1, dtype=np.int32)
    clear, (height, width) = free.copy(), free.shape
    for row in range(-reach, reach + 1):
        half = math.ceil(math.sqrt(cells**2 - row**2) - 1e-6) - 1
        strip = blocked[reach + row : reach + row + height]
        clear &= strip[:, reach + 1 + half :][:, :width] == strip[:, reach - half :][:, :width]
    return clear


def _runs(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, first column and end of each run of true cells."""
    rows, columns = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    return rows[::2], columns[::2], columns[1::2]


def _rectangles(left: np.ndarray, bottom: np.ndarray, right: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Facing up, at height 0."""
    corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top)], float).transpose(2, 0, 1)
    return np.pad(corners, ((0, 0), (0, 0), (0, 1)))
