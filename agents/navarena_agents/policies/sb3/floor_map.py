"""The flat map behind the wrapper `surroundings`, whose trained policies depend on its exact results.

It lies in the frame of the episode's start, as (forward, left), and wraps round at its edges. It has one layer, because
odometry gives no height.
"""

import math

import numpy as np

from navarena_agents.depth import DepthCamera, on_the_map, pixel_in_space
from navarena_gym.kernels.decorators import inlined, kernel

CELL, SIDE = 0.1, 256
UNSEEN, FREE, OBSTACLE = 0, 1, 2

# The feet are on the navmesh, which floats over the floor, so the floor itself is below zero.
_LOWEST_OBSTACLE = 0.12
_FARTHEST_TRUSTED = 5.0


@inlined
def cell_at(forward: float, left: float) -> tuple[int, int]:
    return math.floor(forward / CELL) % SIDE, math.floor(left / CELL) % SIDE


@inlined
def cell_toward(x: float, y: float, angle: float, reach: float) -> tuple[int, int]:
    return cell_at(x + reach * math.cos(angle), y + reach * math.sin(angle))


@kernel
def add_depth(maps: np.ndarray, camera: DepthCamera, depths: np.ndarray, poses: np.ndarray, tilts: np.ndarray) -> None:
    """Mark what stands at the body's height, and in each column the floor before the nearest such thing."""
    for slot in range(len(maps)):
        grid, depth, x, y = maps[slot], depths[slot], poses[slot, 0], poses[slot, 1]
        sine, cosine = math.sin(poses[slot, 2]), math.cos(poses[slot, 2])
        tilt = math.sin(tilts[slot]), math.cos(tilts[slot])
        for column in range(depth.shape[1]):
            clear, slope = min(camera.farthest, _FARTHEST_TRUSTED), 0.0
            for row in range(depth.shape[0]):
                ahead, left, up = pixel_in_space(camera, depth, row, column, tilt)
                reach = camera.offset + camera.scale * depth[row, column, 0]
                slope = left / ahead if ahead > 0 else slope
                if _LOWEST_OBSTACLE < up < camera.body_height:
                    clear = min(clear, ahead)
                    # A reading at either end of the range was clipped, and is not where the surface is.
                    if camera.nearest < reach < min(camera.farthest, _FARTHEST_TRUSTED):
                        place = on_the_map(x, y, sine, cosine, ahead, left)
                        grid[cell_at(place[0], place[1])] = OBSTACLE
            for step in range(int(clear / CELL)):
                cell = cell_at(x + step * CELL * (cosine - slope * sine), y + step * CELL * (sine + slope * cosine))
                grid[cell] = max(grid[cell], FREE)


@kernel
def add_bumps(maps: np.ndarray, poses: np.ndarray, bumped: np.ndarray, body_radius: float) -> None:
    """Something is just ahead of a body whose step fell short, whether or not the camera can see it."""
    for slot in range(len(maps)):
        x, y, heading = poses[slot, 0], poses[slot, 1], poses[slot, 2]
        maps[slot][cell_at(x, y)] = FREE
        if bumped[slot]:
            for aside in (-0.35, 0.0, 0.35):
                maps[slot][cell_toward(x, y, heading + aside, body_radius + CELL)] = OBSTACLE
