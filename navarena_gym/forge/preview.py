"""A picture by which to judge a forged scene: the capture from above with its roof off, beside its map."""

import dataclasses
import math
from pathlib import Path

import numpy as np
from PIL import Image

from navarena_gym.core.poses import from_z_up
from navarena_gym.forge.step import Capture, require_grid
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.splats.cpu import draw
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES
from navarena_gym.storage.files import atomic_write

_SIDE, _CUT_HEIGHT, _FIELD_OF_VIEW = 640, 1.6, 10.0
_OCCUPIED, _FREE, _NOT_CAPTURED = (30, 34, 42), (255, 255, 255), (190, 196, 204)


def write_preview(capture: Capture, path: Path) -> None:
    """Write the preview of `capture`, which must have its map, to `path` as a PNG file."""
    grid, mask = require_grid(capture), capture.folder / ASSET_FILES["nav_mask"]
    size = np.array(grid.free.shape[::-1])
    width, height = np.ceil(size * _SIDE / size.max()).astype(int).tolist()
    low = dataclasses.replace(capture.splats, harmonics=None).take(capture.splats.positions[:, 2] < _CUT_HEIGHT)
    altitude = size[0] * grid.resolution / 2 / math.tan(math.radians(_FIELD_OF_VIEW / 2))
    eye, prepared = [*from_z_up([*grid.in_metres(size / 2), altitude]), 0, -math.pi / 2], prepare_splats(low.to_y_up())
    (frames,) = draw(np.array([prepared.address]), np.array([eye]), [Camera(height, width, _FIELD_OF_VIEW, rgb=True)])
    plan = np.where(grid.free[::-1, :, None], _FREE, _OCCUPIED).astype(np.uint8)
    if mask.exists():
        with Image.open(mask) as valid:
            plan[np.asarray(valid) == 0] = _NOT_CAPTURED
    plan = np.asarray(Image.fromarray(plan).resize((width, height), Image.Resampling.BOX))
    with atomic_write(path) as file:
        Image.fromarray(np.hstack([np.asarray(frames.rgb)[0], plan])).save(file, "PNG")
