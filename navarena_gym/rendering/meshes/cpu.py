"""Draws prepared meshes on the CPU.

Every picture is cut into tiles, and threads take tiles until none is left. The cuts depend only on the camera,
so a picture is the same whatever else is drawn with it and however many threads there are.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import kernel, subroutine
from navarena_gym.kernels.memory import Pointer, advance, pointer_at, pointer_to, scratch, take_ticket
from navarena_gym.kernels.threads import get_num_threads, run_shares
from navarena_gym.rendering.batches import check_addresses, checked_views, cut_into_tiles, empty_frames
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.meshes.layout import Scene, open_scene
from navarena_gym.rendering.meshes.shading import write_rgb
from navarena_gym.rendering.meshes.tile import PITCH, TILE_SIDE, Tile, tile_projection
from navarena_gym.rendering.meshes.visibility import find_nearest_triangles

# Waking a thread costs about as much as drawing this many pixels of a simple scene.
_PIXELS_PER_THREAD = 8192
_TILE_WORDS = TILE_SIDE * PITCH


_TILE = np.dtype(
    [
        ("camera", np.int64),
        ("corner", np.int64, 2),  # Its first column and row in the picture.
        ("size", np.int64, 2),
        ("picture_size", np.int64, 2),
        ("centre", np.float64, 2),  # Its column and row through which the view axis passes.
        ("lens", np.float64, 3),  # fx, fy and roll
    ]
)


class _Plan(NamedTuple):
    tiles: np.ndarray
    group_starts: np.ndarray  # A group has one tile of each camera. They often show the same triangles.
    pixels: int
    orthographic: bool | None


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
    # With few views each tile is a group of its own, or threads would idle while one of them drew the last group.
    plans = _plan_tiles(tuple(cameras), grouped=len(scenes) >= get_num_threads())
    frames = [empty_frames(camera, len(scenes)) for camera in cameras]
    pictures = np.array(
        [0 if channel is None else channel.ctypes.data for each in frames for channel in each], np.int64
    )
    for tiles, group_starts, pixels, orthographic in plans:
        shares = min(len(scenes) * (len(group_starts) - 1), len(scenes) * pixels // _PIXELS_PER_THREAD)
        tickets = np.zeros(1, np.int64)
        run_shares(_draw_tiles, shares, scenes, eyes, tiles, group_starts, orthographic, pictures, tickets)
    return frames


@functools.lru_cache(maxsize=64)
def _plan_tiles(cameras: tuple[Camera, ...], grouped: bool) -> list[_Plan]:
    """A plan for the pinhole cameras and one for the orthographic, if there are any."""
    kinds: dict[bool | None, dict[int, Camera]] = {}
    for number, camera in enumerate(cameras):
        kinds.setdefault(None if camera.extent is None else True, {})[number] = camera
    return [_plan_alike(alike, orthographic, grouped) for orthographic, alike in kinds.items()]


def _plan_alike(cameras: dict[int, Camera], orthographic: bool | None, grouped: bool) -> _Plan:
    tiles = []
    groups: list[int] = []
    for number, camera in cameras.items():
        rectangles = cut_into_tiles(camera, TILE_SIDE).tolist()
        fx, fy, cx, cy = (camera.intrinsics[name] for name in ("fx", "fy", "cx", "cy"))
        for group, (left, top, *size) in enumerate(rectangles):
            centre = cx - 0.5 - left, cy - 0.5 - top
            tiles.append((number, (left, top), size, (camera.width, camera.height), centre, (fx, fy, camera.roll)))
            groups.append(group if grouped else len(groups))
    starts = np.append(0, np.cumsum(np.bincount(np.array(groups, int))))
    pixels = sum(camera.height * camera.width for camera in cameras.values())
    return _Plan(np.array(tiles, _TILE)[np.argsort(groups, kind="stable")], starts, pixels, orthographic)


@kernel
def _draw_tiles(
    share: int,
    shares: int,
    scenes: np.ndarray,
    eyes: np.ndarray,
    tiles: np.ndarray,
    group_starts: np.ndarray,
    orthographic: bool | None,
    pictures: np.ndarray,
    tickets: np.ndarray,
) -> None:
    """Draw groups of tiles until none is left. `pictures` has the address of each camera's three channels, or 0."""
    inverse_depth, triangles = scratch(_TILE_WORDS, np.float32), scratch(_TILE_WORDS, np.int32)
    groups, ticket = len(group_starts) - 1, take_ticket(pointer_to(tickets))
    while ticket < len(scenes) * groups:
        view, group = ticket // groups, ticket % groups
        scene = open_scene(scenes[view])
        for number in range(group_starts[group], group_starts[group + 1]):
            place = tiles[number]
            channels = advance(pointer_to(pictures), 3 * place.camera)
            rgb, depth, semantic, width = channels[0], channels[1], channels[2], place.picture_size[0]
            first_pixel = (view * place.picture_size[1] + place.corner[1]) * width + place.corner[0]
            tile = Tile(place.size[0], place.size[1], inverse_depth, triangles, rgb | semantic != 0, orthographic)
            eye, lens = advance(pointer_to(eyes), 5 * view), (place.lens[0], place.lens[1], place.lens[2])
            projection = tile_projection(tile, eye, lens, place.centre[0], place.centre[1])
            find_nearest_triangles(tile, projection, scene)
            if depth:
                write_depth(tile, advance(pointer_at(depth, np.float32), first_pixel), width)
            if semantic:
                write_semantic(tile, scene, advance(pointer_at(semantic, np.int32), first_pixel), width)
            if rgb:  # Last, because it uses up the triangles.
                write_rgb(tile, projection, scene, advance(pointer_at(rgb, np.uint8), 3 * first_pixel), width)
        ticket = take_ticket(pointer_to(tickets))


@subroutine
def write_depth(tile: Tile, picture: Pointer, width: int) -> None:
    """`picture` points to the tile's first pixel, and `width` is the picture's."""
    for row in range(tile.height):
        source, target = advance(tile.inverse_depth, row * PITCH), advance(picture, row * width)
        for column in range(tile.width):
            target[column] = np.float32(1) / source[column] if source[column] > 0 else np.float32(0)


@subroutine
def write_semantic(tile: Tile, scene: Scene, picture: Pointer, width: int) -> None:
    for row in range(tile.height):
        for column in range(tile.width):
            labelled = scene.has_labels and tile.inverse_depth[row * PITCH + column] > 0
            picture[row * width + column] = scene.labels[tile.triangles[row * PITCH + column]] if labelled else 0
