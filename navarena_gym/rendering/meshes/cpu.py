"""Draws prepared meshes on the CPU.

Every picture is cut into tiles, and threads take tiles until none is left. The cuts depend only on the camera,
so a picture is the same whatever else is drawn with it and however many threads there are.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import kernel
from navarena_gym.kernels.memory import pointer_to, take_ticket
from navarena_gym.kernels.threads import run_shares
from navarena_gym.rendering.batches import (
    check_addresses,
    checked_views,
    cut_into_tiles,
    empty_frames,
    with_placeholders,
)
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.meshes.channels import write_depth, write_semantic
from navarena_gym.rendering.meshes.layout import open_scene
from navarena_gym.rendering.meshes.shading import write_rgb
from navarena_gym.rendering.meshes.tile import PITCH, TILE_SIDE, Tile, tile_projection
from navarena_gym.rendering.meshes.visibility import find_nearest_triangles

# Waking a thread costs about as much as drawing this many pixels of a simple scene.
_PIXELS_PER_THREAD = 8192
_TILE_WORDS = TILE_SIDE * PITCH


class _Plan(NamedTuple):
    tiles: np.ndarray  # (T, 4) left, top, width and height
    centres: np.ndarray  # (T, 2) the column and row of each tile through which the view axis passes
    lens: tuple[float, float, float]  # fx, fy and roll


def draw(scenes: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]) -> list[Frames]:
    """Draw N views of meshes with each of some cameras.

    Args:
        scenes: (N,) addresses of buffers from `prepare_mesh`, one for each view. The caller keeps the buffers alive.
        eyes: (N, 5) camera poses: x, y, z, yaw and tilt. The angles are radians, positive to the left and upward.
        cameras: The cameras. Each draws every view.

    Returns:
        The pictures of each camera, in new arrays.

    Raises:
        ValueError: The shapes do not match, an address is 0, or a camera's size or field of view is out of range.
    """
    scenes, eyes = checked_views(scenes, eyes)
    check_addresses(scenes, "a prepared mesh")
    views = len(scenes)
    frames, jobs, tiles, pixels = [], [], 0, 0
    for camera in cameras:
        plan = _plan_tiles(camera)
        frames.append(empty_frames(camera, views))
        jobs.append((scenes, eyes, *plan, *with_placeholders(frames[-1]), np.zeros(1, np.int64)))
        tiles, pixels = tiles + len(plan.tiles), pixels + camera.height * camera.width
    run_shares(_run_jobs, min(views * tiles, views * pixels // _PIXELS_PER_THREAD), jobs)
    return frames


def _run_jobs(share: int, shares: int, jobs: list[tuple[Any, ...]]) -> None:
    for job in jobs:
        _draw_tiles(*job)


@functools.lru_cache(maxsize=64)
def _plan_tiles(camera: Camera) -> _Plan:
    tiles = cut_into_tiles(camera, TILE_SIDE)
    fx, fy, cx, cy = (camera.intrinsics[name] for name in ("fx", "fy", "cx", "cy"))
    return _Plan(tiles, np.array([cx, cy]) - 0.5 - tiles[:, :2], (fx, fy, float(camera.roll)))


@kernel
def _draw_tiles(
    scenes: np.ndarray,
    eyes: np.ndarray,
    tiles: np.ndarray,
    centres: np.ndarray,
    lens: tuple[float, float, float],
    rgb: np.ndarray,
    depth: np.ndarray,
    semantic: np.ndarray,
    tickets: np.ndarray,
) -> None:
    """Draw one camera's tiles until none is left. Every thread that helps is given the same `tickets`."""
    inverse_depth, triangles = np.empty(_TILE_WORDS, np.float32), np.empty(_TILE_WORDS, np.int32)
    ticket = take_ticket(pointer_to(tickets))
    while ticket < len(scenes) * len(tiles):
        view, number = ticket // len(tiles), ticket % len(tiles)
        left, top, width, height = tiles[number, 0], tiles[number, 1], tiles[number, 2], tiles[number, 3]
        tile = Tile(width, height, pointer_to(inverse_depth), pointer_to(triangles), len(rgb) + len(semantic) > 0)
        projection = tile_projection(pointer_to(eyes[view]), lens, centres[number, 0], centres[number, 1])
        scene = open_scene(scenes[view])
        find_nearest_triangles(tile, projection, scene)
        if len(rgb):
            write_rgb(tile, projection, scene, pointer_to(rgb[view, top, left]), rgb.shape[2])
        if len(depth):
            write_depth(tile, pointer_to(depth[view, top, left]), depth.shape[2])
        if len(semantic):
            write_semantic(tile, scene, pointer_to(semantic[view, top, left]), semantic.shape[2])
        ticket = take_ticket(pointer_to(tickets))
