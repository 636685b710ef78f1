"""The map that `Mapper` and `Frontier` build from depth and odometry.

It is three-dimensional, so stairs and upper storeys are floor like any other. Odometry gives no height: that comes from
matching the level surfaces in each picture with those already on the map.
"""

import math
from typing import NamedTuple

import numpy as np

from navarena_agents.depth import on_the_map
from navarena_agents.scripted.frames import Frame
from navarena_agents.scripted.voxels import (
    CELL,
    EDGE,
    LEVEL,
    LEVELS,
    SIDE,
    START_LEVEL,
    empty_layers,
    fill,
    fill_disc,
    inside,
    levels_in,
    place_of,
    read,
    stretch,
)
from navarena_gym import Protocol
from navarena_gym.kernels.decorators import inlined, kernel

SOLID = 0  # Any surface.
FLOOR = 1  # A surface that faces up.
HOLE = 2  # Where the floor would be, had a ray not gone through.
TRAIL = 3  # Where the agent has stood.
VIEWED, VISITED, VIEWED_CLOSELY = 4, 5, 6  # Exploration's own marks.
NEAR = 7  # This and the next two are what is solid, widened by each of the `margins`.

STOREY_TOLERANCE = 3  # Levels. A floor this near to a storey's own height belongs to it.
_FARTHEST_TRUSTED, _TALLEST = 6.0, 2.2  # Metres from the camera, and above or below the feet.
_LARGEST_RISE = 9  # Levels, in one step.
_STOREY_VOXELS, _STOREY_GAP = 400, 26
_MOST_HOVER = 4  # Levels between the floor and the navmesh.
_BUMP_COST = 4.0


class Shape(NamedTuple):
    """The agent's body, in levels above the floor.

    Attributes:
        climb: The highest ledge that it steps onto.
        top: The top of the body.
        eye: The camera.
    """

    climb: int
    top: int
    eye: int


class VoxelMap:
    """What an agent knows of a scene's shape, and where in it the agent is.

    Args:
        protocol: Gives the body and the camera.

    Attributes:
        layers: The voxels.
        penalties: A further cost for each cell, where steps have failed.
        bounds: The first and last row, and the first and last column, that anything is known of.
        storeys: For each level, its distance from the nearest storey's floor.
        shape: The body.
        place: The agent's row and column, with their fractions.
        feet: The level of its feet, which are on the navmesh.
        ground: The level of the floor under it, which is lower by up to the `cell_height` of the navmesh.
        voxels: Three pictures: the row, column and level of each pixel of the last frame, with their fractions.
    """

    def __init__(self, protocol: Protocol) -> None:
        self.layers, self.penalties = empty_layers(NEAR + 3), np.zeros((SIDE, SIDE), np.float32)
        self.place, self.bounds = place_of(0, 0), np.full(4, SIDE // 2)
        self._hover = min(levels_in(protocol.cell_height), _MOST_HOVER)
        self.feet, self.ground = START_LEVEL, START_LEVEL - self._hover
        # Until enough floor has been seen, it may lie anywhere between where it is expected and the feet.
        self.storeys = np.abs(np.arange(LEVELS) - np.arange(LEVELS).clip(self.ground, self.feet))
        top, eye = (min(levels_in(one) + self._hover, 44) for one in (protocol.body_height, protocol.camera_height))
        climb = min(levels_in(protocol.max_climb) + 1, 8)
        self.shape = Shape(climb, max(top, climb + 2), max(eye, climb + 2))
        self._camera_height, self._matched = float(protocol.camera_height), True
        # A cell within the first is out of bounds. It is at least a cell wide, so that no path slips through a wall.
        self._margins = np.maximum(protocol.body_radius + np.array([-0.03, 0.07, 0.17]), 1.01 * CELL).clip(max=1.0)
        self._floor_voxels, self.voxels = np.zeros(LEVELS, np.int64), np.empty((3, 0, 0), np.float32)

    @property
    def cell(self) -> tuple[int, int]:
        """The row and column that the agent is in."""
        return int(self.place[0]), int(self.place[1])

    @property
    def on_stairs(self) -> bool:
        """Whether the agent is between storeys."""
        return bool(self.storeys[self.ground] > STOREY_TOLERANCE)

    def add(self, frame: Frame) -> None:
        """Move the agent to the pose of `frame`, and add what that shows."""
        before, self.place = self.place, place_of(*frame.pose[:2])
        self.voxels = voxels = _voxels_of(frame.points, *self.place, frame.pose[2], self.feet)
        faces_up = _faces_up(frame.points, frame.measured, self._camera_height)
        if self.place != before or not self._matched:
            rise = self._rise(voxels, faces_up, moved=self.place != before)
            self.feet += rise
            voxels[2] += rise
        seen = frame.measured & (frame.depth < _FARTHEST_TRUSTED) & (np.abs(frame.points[2]) < _TALLEST)
        _add_surfaces(self.layers, voxels, seen, faces_up, self._margins, self._floor_voxels, self.bounds)
        self._find_storeys()
        floor = self._floor_between(self.feet - 11, self.feet + 2)  # Over stairs, a navmesh can float far higher.
        if floor is None:  # The floor underfoot is often unseen, and is then likely to be the storey's.
            storeys = (level for level in range(self.feet - _MOST_HOVER - 1, self.feet + 2) if not self.storeys[level])
            floor = next(storeys, self.feet - self._hover)
        self.ground = floor
        if not self.on_stairs:
            self._hover = min(self.feet - self.ground, _MOST_HOVER)
            eye = self.feet + self._camera_height / LEVEL
            _add_holes(self.layers, voxels, seen, *self.place, eye, self.ground)
        for share in (0, 0.25, 0.5, 0.75):
            row, column = (int(now + share * (then - now)) for now, then in zip(self.place, before))
            fill_disc(self.layers, TRAIL, row, column, 0.0, self.ground, 1)

    def add_bump(self, heading: float) -> None:
        """Make the cells ahead dearer after a step fell short. They are not closed: the cause may be beside it."""
        ahead, left = np.array([[1.2], [2.2]]), np.array([-0.7, 0, 0.7])
        rows = self.place[0] + ahead * math.cos(heading) - left * math.sin(heading)
        columns = self.place[1] + ahead * math.sin(heading) + left * math.cos(heading)
        self.penalties[rows.astype(int), columns.astype(int)] += _BUMP_COST

    def shun_here(self) -> None:
        """Make the agent's surroundings dearer, so that it leaves a place where it is stuck."""
        row, column = self.cell
        self.penalties[row - 3 : row + 4, column - 3 : column + 4] += _BUMP_COST

    @property
    def known(self) -> np.ndarray:
        """The part of `layers` that anything is known of, to read or to write."""
        top, bottom, left, right = (self.bounds + np.array([-EDGE, EDGE, -EDGE, EDGE])).tolist()
        lowest, highest = np.flatnonzero(self.storeys < 64)[[0, -1]] // 64
        return self.layers[lowest : highest + 1, top:bottom, left:right]

    def forget_obstacles(self) -> None:
        """Start the obstacles afresh, for when noise or a wrong height has walled the agent in."""
        self.known[..., [SOLID, NEAR, NEAR + 1, NEAR + 2]] = 0
        self.penalties *= 0.5

    def _floor_between(self, lowest: int, highest: int) -> int | None:
        """The highest floor in the agent's cell within some levels, if one is known."""
        bits = read(self.layers, FLOOR, *self.cell, lowest, highest - lowest + 1)
        return lowest + bits.bit_length() - 1 if bits else None

    def _rise(self, voxels: np.ndarray, faces_up: np.ndarray, moved: bool) -> int:
        """How many levels the last step climbed: what the picture says, or failing that the floor underfoot."""
        votes = _votes_for_rises(self.layers, voxels, faces_up)
        rise = int(votes.argmax()) - _LARGEST_RISE
        self._matched = votes.max() >= max(0.25 * np.count_nonzero(faces_up[::2, ::2]), 8)
        if not self._matched:
            floor = (
                self._floor_between(self.ground - self.shape.climb, self.ground + self.shape.climb) if moved else None
            )
            rise = 0 if floor is None or abs(floor - self.ground) < 2 else floor - self.ground
        elif votes.max() < 1.3 * votes[_LARGEST_RISE]:
            rise = 0
        return min(max(self.feet + rise, 100), LEVELS - 100) - self.feet

    def _find_storeys(self) -> None:
        """A storey is a level with much floor, and more than any other nearby, which rules out beds and tables."""
        areas, floors = np.convolve(self._floor_voxels, (1, 2, 1), "same"), []
        while areas[level := int(areas.argmax())] > 2 * _STOREY_VOXELS:
            floors.append(level)
            areas[max(level - _STOREY_GAP, 0) : level + _STOREY_GAP] = 0
        if floors and (self.storeys[floors].any() or np.count_nonzero(self.storeys == 0) != len(floors)):
            self.storeys = np.abs(np.arange(LEVELS)[:, None] - floors).min(axis=1)


@kernel
def _voxels_of(points: np.ndarray, row: float, column: float, heading: float, feet: int) -> np.ndarray:
    voxels, sine, cosine = np.empty_like(points), math.sin(heading) / CELL, math.cos(heading) / CELL
    for v in range(points.shape[1]):
        for u in range(points.shape[2]):
            voxels[0, v, u], voxels[1, v, u] = on_the_map(row, column, sine, cosine, points[0, v, u], points[1, v, u])
            voxels[2, v, u] = feet + 0.5 + points[2, v, u] / LEVEL
    return voxels


@kernel
def _faces_up(points: np.ndarray, measured: np.ndarray, camera_height: float) -> np.ndarray:
    """A pixel faces up if the next one up is farther and about as high. Across an edge, height follows the ray."""
    faces_up = np.zeros_like(measured)
    for v in range(1, points.shape[1]):
        for u in range(points.shape[2]):
            ahead, up = points[0, v, u], points[2, v, u]
            along_ray = (camera_height - up) * (points[0, v - 1, u] - ahead)
            is_level = abs(points[2, v - 1, u] - up) * ahead < 0.4 * along_ray
            faces_up[v, u] = is_level & (-_TALLEST < up < camera_height) & measured[v, u] & measured[v - 1, u]
    return faces_up


@inlined
def _voxel_at(voxels: np.ndarray, v: int, u: int) -> tuple[int, int, int]:
    return int(voxels[0, v, u]), int(voxels[1, v, u]), int(voxels[2, v, u])


@kernel
def _votes_for_rises(layers: np.ndarray, voxels: np.ndarray, faces_up: np.ndarray) -> np.ndarray:
    """For each rise, how many pixels that face up would fall on known floor."""
    votes = np.zeros(2 * _LARGEST_RISE + 1, np.int64)
    for v in range(0, faces_up.shape[0], 2):
        for u in range(0, faces_up.shape[1], 2):
            row, column, level = _voxel_at(voxels, v, u)
            if faces_up[v, u] and inside(row, column):
                bits = stretch(layers, FLOOR, row, column, level - _LARGEST_RISE, len(votes))
                for rise in range(len(votes)):
                    votes[rise] += bits >> rise & 1
    return votes


@kernel
def _add_surfaces(
    layers: np.ndarray,
    voxels: np.ndarray,
    seen: np.ndarray,
    faces_up: np.ndarray,
    margins: np.ndarray,
    floor_voxels: np.ndarray,
    bounds: np.ndarray,
) -> None:
    reach, squares = int(margins[-1] / CELL), (margins / CELL) ** 2
    for v in range(seen.shape[0]):
        for u in range(seen.shape[1]):
            row, column, level = _voxel_at(voxels, v, u)
            if not (seen[v, u] and inside(row, column)):
                continue
            if faces_up[v, u] and not stretch(layers, FLOOR, row, column, level, 1):
                fill(layers, FLOOR, row, column, level, 1)
                floor_voxels[level] += 1
            if stretch(layers, SOLID, row, column, level, 1):
                continue
            fill(layers, SOLID, row, column, level, 1)
            bounds[0], bounds[1] = min(bounds[0], row), max(bounds[1], row)
            bounds[2], bounds[3] = min(bounds[2], column), max(bounds[3], column)
            word, bit = level >> 6, np.uint64(1) << np.uint64(level & 63)
            for down in range(-reach, reach + 1):
                for across in range(-reach, reach + 1):
                    for ring in range(3):
                        if down * down + across * across <= squares[ring]:
                            layers[word, row + down, column + across, NEAR + ring] |= bit


@kernel
def _add_holes(
    layers: np.ndarray, voxels: np.ndarray, seen: np.ndarray, row: float, column: float, eye: float, ground: int
) -> None:
    """Mark where each ray that ends well below the floor went through it."""
    for v in range(seen.shape[0]):
        for u in range(seen.shape[1]):
            if seen[v, u] and voxels[2, v, u] < ground - 6:
                share = (eye - ground + 2) / (eye - voxels[2, v, u])
                hole = int(row + share * (voxels[0, v, u] - row)), int(column + share * (voxels[1, v, u] - column))
                if inside(hole[0], hole[1]):
                    fill(layers, HOLE, hole[0], hole[1], ground, 1)
