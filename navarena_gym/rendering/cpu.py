"""Draws prepared meshes on the CPU.

Every picture is cut into tiles, and threads take tiles until none is left. The cuts depend only on the camera,
so a picture is the same whatever else is drawn with it and however many threads there are.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from navarena_gym.core.kernels import inlined, kernel
from navarena_gym.core.simd import LANES
from navarena_gym.core.threads import run_shares
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.channels import write_depth, write_semantic
from navarena_gym.rendering.layout import Scene, open_scene
from navarena_gym.rendering.memory import Pointer, advance, pointer_at, pointer_to, take_ticket
from navarena_gym.rendering.shading import write_rgb
from navarena_gym.rendering.tile import PITCH, TILE_SIDE, Tile, aim
from navarena_gym.rendering.visibility import find_nearest_triangles

MAX_PICTURE_SIDE = 8192

# Waking a thread costs about as much as drawing this many pixels of a simple scene.
_PIXELS_PER_THREAD = 8192
_RGB, _DEPTH, _SEMANTIC = range(len(Frames._fields))
_TILE_WORDS = TILE_SIDE * PITCH

_TILE_PLAN = np.dtype(
    [(name, np.int64) for name in ("camera", "picture_width", "picture_height", "left", "top", "width", "height")]
    + [("focal_length", np.float64)],
    align=True,
)


def draw(scenes: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]) -> list[Frames]:
    """Every camera's pictures from every eye, in fresh arrays.

    `scenes` (N,) holds the addresses of buffers from `prepare_mesh`, which the caller keeps alive.
    `eyes` (N, 5) holds x, y, z, yaw and tilt, in radians: positive turns left and looks up.
    """
    scenes, eyes = np.array(scenes, np.int64), np.array(eyes, np.float64, order="C")
    if scenes.ndim != 1 or eyes.shape != (len(scenes), 5):
        raise ValueError(f"scenes and eyes must have shapes (N,) and (N, 5), not {scenes.shape} and {eyes.shape}")
    if not scenes.all():
        raise ValueError("every view needs the address of a prepared mesh, not 0")
    plans, pixels_per_view = _plan_tiles(tuple(cameras))
    frames = [_empty_frames(camera, len(scenes)) for camera in cameras]
    addresses = [0 if picture is None else picture.ctypes.data for pictures in frames for picture in pictures]
    pictures = np.array(addresses, np.int64).reshape(-1, len(Frames._fields))
    threads = min(len(scenes) * len(plans), len(scenes) * pixels_per_view // _PIXELS_PER_THREAD)
    run_shares(_draw_tiles, threads, scenes, eyes, plans, pictures, np.zeros(1, np.int64))
    return frames


def _empty_frames(camera: Camera, views: int) -> Frames:
    shape = views, camera.height, camera.width
    return Frames(
        np.empty((*shape, 3), np.uint8) if camera.rgb else None,
        np.empty((*shape, 1), np.float32) if camera.depth else None,
        np.empty((*shape, 1), np.int32) if camera.semantic else None,
    )


@functools.lru_cache(maxsize=64)
def _plan_tiles(cameras: tuple[Camera, ...]) -> tuple[np.ndarray, int]:
    """The tiles of one view, and how many pixels they hold."""
    rows = []
    for number, camera in enumerate(cameras):
        _check_camera(camera)
        if camera.rgb or camera.depth or camera.semantic:
            rows += [
                (number, camera.width, camera.height, left, top, width, height, camera.focal_length)
                for top, height in _cut(camera.height)
                for left, width in _cut(camera.width)
            ]
    plans = np.array(rows, _TILE_PLAN)
    return plans, int((plans["width"] * plans["height"]).sum())


def _cut(size: int) -> list[tuple[int, int]]:
    """The start and length of the fewest pieces, about equal, that fit a tile."""
    step = math.ceil(size / math.ceil(size / TILE_SIDE) / LANES) * LANES
    return [(start, min(step, size - start)) for start in range(0, size, step)]


def _check_camera(camera: Camera) -> None:
    if not (1 <= camera.height <= MAX_PICTURE_SIDE and 1 <= camera.width <= MAX_PICTURE_SIDE):
        raise ValueError(f"a picture's sides must be 1 to {MAX_PICTURE_SIDE}, not {camera.height} by {camera.width}")
    if not 0 < camera.hfov < 180:
        raise ValueError(f"hfov must be between 0 and 180 degrees, not {camera.hfov}")


@kernel
def _draw_tiles(
    share: int,
    shares: int,
    scenes: np.ndarray,
    eyes: np.ndarray,
    plans: np.ndarray,
    pictures: np.ndarray,
    tickets: np.ndarray,
) -> None:
    nearness, triangles = np.empty(_TILE_WORDS, np.float32), np.empty(_TILE_WORDS, np.int32)
    ticket = take_ticket(pointer_to(tickets))
    while ticket < len(scenes) * len(plans):
        view, plan = ticket // len(plans), plans[ticket % len(plans)]
        addresses = pointer_to(pictures[plan.camera])
        keeps_triangles = (addresses[_RGB] | addresses[_SEMANTIC]) != 0
        tile = Tile(plan.width, plan.height, pointer_to(nearness), pointer_to(triangles), keeps_triangles)
        _draw_tile(tile, plan, open_scene(scenes[view]), pointer_to(eyes[view]), addresses, view)
        ticket = take_ticket(pointer_to(tickets))


@inlined
def _draw_tile(tile: Tile, plan: Any, scene: Scene, eye: Pointer, pictures: Pointer, view: int) -> None:
    width, height = plan.picture_width, plan.picture_height
    projection = aim(eye, plan.focal_length, (width - 1) / 2 - plan.left, (height - 1) / 2 - plan.top)
    find_nearest_triangles(tile, projection, scene)

    rgb, depth, semantic = pictures[_RGB], pictures[_DEPTH], pictures[_SEMANTIC]
    first_pixel = (view * height + plan.top) * width + plan.left
    if rgb:
        write_rgb(tile, projection, scene, advance(pointer_at(rgb, np.uint8), 3 * first_pixel), width)
    if depth:
        write_depth(tile, advance(pointer_at(depth, np.float32), first_pixel), width)
    if semantic:
        write_semantic(tile, scene, advance(pointer_at(semantic, np.int32), first_pixel), width)
