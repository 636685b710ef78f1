"""Draws prepared splats on the CPU.

Every picture is cut into tiles, and threads take tiles until none is left. The cuts depend only on the camera,
so a picture is the same whatever else is drawn with it and however many threads there are.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from navarena_gym.kernels.decorators import kernel
from navarena_gym.kernels.memory import pointer_to, scratch, take_ticket
from navarena_gym.kernels.simd import LANES
from navarena_gym.kernels.threads import run_shares
from navarena_gym.rendering.batches import (
    check_addresses,
    checked_views,
    cut_into_tiles,
    empty_frames,
    poses_of,
    require_pinhole,
    with_placeholders,
)
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.splats.canvas import LIGHT_WORDS, PATCH_COUNT, PATCH_ROWS, TILE_SIDE, Canvas, clear
from navarena_gym.rendering.splats.channels import write_depth, write_rgb, write_semantic
from navarena_gym.rendering.splats.layout import open_cloud
from navarena_gym.rendering.splats.projection import open_view
from navarena_gym.rendering.splats.rules import FRUSTUM_SLACK, LEAST_TRANSMITTANCE, SURFACE_TRANSMITTANCE
from navarena_gym.rendering.splats.walk import BOX_WORDS, Queues, blend_cloud


def draw(scenes: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]) -> list[Frames]:
    """Draw N views of splats with each of some cameras.

    Args:
        scenes: (N,) addresses of buffers from `prepare_splats`, one for each view. The caller keeps the buffers alive.
        eyes: (N, 5) camera poses: x, y, z, yaw and tilt. The angles are radians, positive to the left and upward.
        cameras: The cameras. Each draws every view.

    Returns:
        The pictures of each camera, in new arrays.

    Raises:
        ValueError: The shapes do not match, an address is 0, or a camera's size or field of view is out of range.
    """
    scenes, eyes = checked_views(scenes, eyes)
    check_addresses(scenes, "prepared splats")
    views = len(scenes)
    frames, jobs, tile_count = [], [], 0
    for camera in cameras:
        tiles, lenses = _plan_tiles(camera)
        frames.append(empty_frames(camera, views))
        jobs.append(
            (scenes, poses_of(eyes, camera), tiles, lenses, *with_placeholders(frames[-1]), np.zeros(1, np.int64))
        )
        tile_count += len(tiles)
    run_shares(_run_jobs, views * tile_count, jobs)
    return frames


def _run_jobs(share: int, shares: int, jobs: list[tuple[Any, ...]]) -> None:
    for job in jobs:
        _draw_tiles(*job)


@functools.lru_cache(maxsize=64)
def _plan_tiles(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """(T, 4) left, top, width and height, and (T, 2, 4) each tile's `Lens` across and down."""
    require_pinhole(camera)
    tiles = cut_into_tiles(camera, TILE_SIDE)
    focal, centre, size = (
        np.array([camera.intrinsics[name] for name in names])
        for names in (("fx", "fy"), ("cx", "cy"), ("width", "height"))
    )
    middle, limit = (size / 2 - centre) / focal, FRUSTUM_SLACK * size / 2 / np.abs(focal)
    fields = np.broadcast_arrays(focal, centre - 0.5 - tiles[:, :2], middle - limit, middle + limit)
    return tiles, np.ascontiguousarray(np.stack(fields, axis=2), np.float32)


@kernel
def _draw_tiles(
    scenes: np.ndarray,
    poses: np.ndarray,
    tiles: np.ndarray,
    lenses: np.ndarray,
    rgb: np.ndarray,
    depth: np.ndarray,
    semantic: np.ndarray,
    tickets: np.ndarray,
) -> None:
    """Draw one camera's tiles until none is left. Every thread that helps is given the same `tickets`."""
    most_splats = most_boxes = 0
    for address in scenes:
        cloud = open_cloud(address)
        most_splats, most_boxes = max(most_splats, cloud.splat_count + 1), max(most_boxes, cloud.node_count * LANES)
    heap, boxes = np.empty(most_boxes, np.int64), np.empty(most_boxes * BOX_WORDS, np.int32)
    waiting, ready = np.empty(most_splats, np.int64), np.empty(most_splats, np.int64)
    light, surfaces = np.empty(PATCH_COUNT * LIGHT_WORDS, np.float32), np.empty(PATCH_COUNT * LANES, np.int32)
    unfinished, colored = scratch(PATCH_ROWS, np.int64), len(rgb) > 0
    # Depth and labels are settled long before colour is.
    enough = np.float32(LEAST_TRANSMITTANCE if colored else SURFACE_TRANSMITTANCE)
    ticket = take_ticket(pointer_to(tickets))
    while ticket < len(scenes) * len(tiles):
        eye, number = ticket // len(tiles), ticket % len(tiles)
        left, top, width, height = tiles[number, 0], tiles[number, 1], tiles[number, 2], tiles[number, 3]
        canvas = Canvas(width, height, pointer_to(light), pointer_to(surfaces), unfinished, colored, enough)
        view, cloud = open_view(pointer_to(poses[eye]), pointer_to(lenses[number])), open_cloud(scenes[eye])
        queues = Queues(pointer_to(heap), pointer_to(boxes), pointer_to(waiting), pointer_to(ready))
        clear(canvas)
        blend_cloud(canvas, view, cloud, queues)
        if len(rgb):
            write_rgb(canvas, pointer_to(rgb[eye, top, left]), rgb.shape[2])
        if len(depth):
            write_depth(canvas, view, cloud, pointer_to(depth[eye, top, left]), depth.shape[2])
        if len(semantic):
            write_semantic(canvas, cloud, pointer_to(semantic[eye, top, left]), semantic.shape[2])
        ticket = take_ticket(pointer_to(tickets))
