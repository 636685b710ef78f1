"""ROS's map files: a picture, and a YAML file that says what its greys mean."""

import contextlib
import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image, UnidentifiedImageError

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.settings import check_choice, check_number
from navarena_gym.scenes.maps.occupancy import MOST_MAP_CELLS, OccupancyMap
from navarena_gym.scenes.meshes.sources import find_side_file
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.yaml_files import read_yaml

MAP_SUFFIXES = (".yaml", ".yml")
_THRESHOLDS = {"occupied_thresh": 0.65, "free_thresh": 0.25}


def map_picture(path: Path) -> Path:
    """ROS often saves the picture's whole path on the robot. Then it is looked for beside the map."""
    name = read_yaml(path).get("image")
    if not isinstance(name, str):
        raise FileFormatError(path, "a ROS map needs `image`, the name of its picture")
    name = name.replace("\\", "/")
    return find_side_file(path, name.rpartition("/")[2] if name.startswith("/") or name[1:2] == ":" else name)


def read_ros_map(path: Path, mask: Path | None = None) -> OccupancyMap:
    """Unknown cells are not free, nor are those where the mask is black."""
    settings = {
        "negate": 0,
        "mode": "trinary",
        **_THRESHOLDS,
        **{key: _as_ros_reads(value) for key, value in read_yaml(path).items()},
    }
    picture = map_picture(path)
    try:
        check_number("resolution", settings.get("resolution"), above=0.001, below=10)
        check_number("free_thresh", settings["free_thresh"], below=1)
        check_choice("mode", settings["mode"], ("trinary", "scale", "raw"))
        origin = settings.get("origin")
        if not isinstance(origin, list) or len(origin) != 3:
            raise SettingError(f"origin must be [x, y, yaw], not {origin!r}")
        for value in origin:
            check_number("each part of origin", value, above=-math.inf)
        if settings["negate"] not in (0, 1):
            raise SettingError(f"negate must be 0 or 1, not {settings['negate']!r}")
    except SettingError as error:
        raise FileFormatError(path, str(error)) from None
    lightness, opaque = _read_picture(picture)
    darkness = lightness if settings["negate"] else 1 - lightness
    free = opaque & ((lightness * 255 / 100 if settings["mode"] == "raw" else darkness) < settings["free_thresh"])
    if mask:
        valid = _read_picture(mask)[0] > 0
        if valid.shape != free.shape:
            raise FileFormatError(mask, f"it is {valid.shape[::-1]} pixels, and the map {free.shape[::-1]}")
        free &= valid
    return OccupancyMap(
        free[::-1], float(settings["resolution"]), (float(origin[0]), float(origin[1]), float(origin[2]))
    )


def write_ros_map(grid: OccupancyMap, path: Path, negate: bool = False) -> None:
    write_grid(grid.free != negate, path.with_suffix(".pgm"))
    settings = {"image": path.with_suffix(".pgm").name, "resolution": grid.resolution, "origin": list(grid.origin)}
    with atomic_write(path) as file:
        yaml.safe_dump(settings | {"negate": int(negate)} | _THRESHOLDS, file, encoding="utf-8", sort_keys=False)


def write_grid(cells: np.ndarray, path: Path) -> None:
    with atomic_write(path) as file:
        Image.fromarray(cells[::-1].astype(np.uint8) * 255).save(file, Image.registered_extensions()[path.suffix])


def _as_ros_reads(value: Any) -> Any:
    """To ROS, a number in quotes is still a number."""
    if isinstance(value, list):
        return list(map(_as_ros_reads, value))
    with contextlib.suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def _read_picture(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Lightness from 0 to 1, and where it is opaque."""
    with while_reading(path):
        try:
            with Image.open(path, formats=["PPM", "PNG", "BMP", "JPEG", "TIFF"]) as image:
                if image.width * image.height > MOST_MAP_CELLS:
                    raise Image.DecompressionBombError
                if image.mode.startswith("I"):
                    return np.asarray(image, np.float32) / 0xFFFF, np.array(True)
                pixels = np.asarray(image.convert("RGBA"))
        except Image.DecompressionBombError:
            raise ValueError(f"a map may have {MOST_MAP_CELLS:,} cells: crop it, or lower its resolution") from None
        except UnidentifiedImageError:
            raise ValueError("a map's picture must be a PGM, PNG, BMP, JPEG or TIFF file") from None
    return pixels[..., :3].mean(axis=2, dtype=np.float32) / 255, pixels[..., 3] == 255
