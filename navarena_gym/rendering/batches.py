"""What every renderer does with a request: check it, make room for its pictures and cut them into tiles."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import LARGEST_PICTURE_SIDE
from navarena_gym.kernels.simd import LANES
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.picture_memory import empty_pictures

_PLACEHOLDERS = [np.empty((0, 0, 0, 0), dtype) for dtype in (np.uint8, np.float32, np.int32)]


def check_camera(camera: Camera) -> None:
    """Raise ValueError if the size or the field of view of `camera` is out of range."""
    if not (1 <= camera.height <= LARGEST_PICTURE_SIDE and 1 <= camera.width <= LARGEST_PICTURE_SIDE):
        raise ValueError(
            f"a picture's sides must be 1 to {LARGEST_PICTURE_SIDE}, not {camera.height} by {camera.width}"
        )
    if not 0 < camera.hfov < 180:
        raise ValueError(f"hfov must be between 0 and 180 degrees, not {camera.hfov}")
    if camera.extent is not None and not 0 < camera.extent < math.inf:
        raise ValueError(f"extent must be a positive number of metres, not {camera.extent}")


def require_pinhole(camera: Camera) -> None:
    """Raise SettingError for an orthographic camera, which the splat renderers do not have."""
    if camera.extent is not None:
        raise SettingError("An orthographic picture needs a mesh, and this scene is drawn from splats")


def checked_views(scenes: ArrayLike, eyes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return copies of `scenes` as (N,) integers and of `eyes` as (N, 5) floats, or raise ValueError."""
    scenes, eyes = np.array(scenes, np.int64), np.array(eyes, np.float64, order="C")
    if scenes.ndim != 1 or eyes.shape != (len(scenes), 5):
        raise ValueError(f"scenes and eyes must have shapes (N,) and (N, 5), not {scenes.shape} and {eyes.shape}")
    return scenes, eyes


def check_addresses(addresses: np.ndarray, of_what: str) -> None:
    """Raise ValueError if one of the `addresses` is 0. `of_what` names what they should point to."""
    if np.count_nonzero(addresses) < len(addresses):
        raise ValueError(f"every view needs the address of {of_what}, not 0")


def empty_frames(camera: Camera, views: int) -> Frames:
    """Allocate the pictures that `camera` takes of a number of `views`."""
    size = views, camera.height, camera.width
    return Frames(
        empty_pictures((*size, 3), np.uint8) if camera.rgb else None,
        empty_pictures((*size, 1), np.float32) if camera.depth else None,
        empty_pictures((*size, 1), np.int32) if camera.semantic else None,
    )


def with_placeholders(frames: Frames) -> list[Any]:
    """Return `frames` with empty arrays for absent channels, so that one compiled kernel serves every camera."""
    return [placeholder if pictures is None else pictures for pictures, placeholder in zip(frames, _PLACEHOLDERS)]


def poses_of(eyes: np.ndarray, camera: Camera) -> np.ndarray:
    """Return the position and axes of `camera` at each of `eyes`, as (N, 12). One that is not finite is all NaN."""
    poses = np.empty((len(eyes), 12), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        poses[:, :3], poses[:, 3:] = eyes[:, :3], camera.axes(eyes).reshape(-1, 9)
    poses[~np.isfinite(poses).all(axis=1)] = np.nan
    return poses


def cut_into_tiles(camera: Camera, tile_side: int) -> np.ndarray:
    """Return the (T, 4) left, top, width and height of tiles that cover the picture, if `camera` records any."""
    check_camera(camera)
    rows = _cut(camera.height, tile_side) if camera.rgb or camera.depth or camera.semantic else []
    rectangles = [(left, top, width, height) for top, height in rows for left, width in _cut(camera.width, tile_side)]
    return np.array(rectangles, np.int64).reshape(-1, 4)


def _cut(size: int, tile_side: int) -> list[tuple[int, int]]:
    """The start and length of the fewest pieces, about equal, that fit a tile."""
    step = math.ceil(size / math.ceil(size / tile_side) / LANES) * LANES
    return [(start, min(step, size - start)) for start in range(0, size, step)]
