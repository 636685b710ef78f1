"""ROS's map files: a picture, and a YAML file that says what its greys mean."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import yaml
from PIL import Image, UnidentifiedImageError

from navarena_gym.core.errors import FileFormatError
from navarena_gym.scenes.maps.occupancy import MOST_MAP_CELLS, OccupancyMap
from navarena_gym.scenes.meshes.sources import find_side_file
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.settings_files import Convert, Number, Range, Settings, read_settings

MAP_SUFFIXES = (".yaml", ".yml")
_UNKNOWN_GREY, _GREY_TOLERANCE = 205, 20  # An editor or JPEG may have blurred it.
_THRESHOLDS = {"occupied_thresh": 0.65, "free_thresh": 0.25}


@dataclass(frozen=True)
class _MapFile(Settings):
    image: str
    resolution: Annotated[float, Range(gt=0.001, lt=10)]
    origin: Annotated[list[Number], Range(min_length=3, max_length=3)]  # x, y and yaw.
    negate: bool = False
    mode: Annotated[Literal["trinary", "scale", "raw"], Convert(lambda name: str(name).lower())] = "trinary"
    free_thresh: Annotated[float, Range(gt=0, lt=1)] = _THRESHOLDS["free_thresh"]
    occupied_thresh: Number = _THRESHOLDS["occupied_thresh"]  # Unused: an unknown cell is as closed as an occupied one.


def _read_map_file(path: Path) -> _MapFile:
    return read_settings(path, _MapFile, other_keys=True)  # Mapping tools add keys of their own, which ROS skips too.


def map_picture(path: Path) -> Path:
    """ROS often saves the picture's whole path on the robot. Then it is looked for beside the map."""
    name = _read_map_file(path).image.replace("\\", "/")
    return find_side_file(path, name.rpartition("/")[2] if name.startswith("/") or name[1:2] == ":" else name)


def read_ros_map(path: Path, mask: Path | None = None) -> OccupancyMap:
    """Unknown cells are not free, nor are those where the mask is black."""
    settings = _read_map_file(path)
    lightness, opaque = _read_picture(map_picture(path))
    darkness = lightness if settings.negate else 1 - lightness
    free = opaque & ((lightness * 255 / 100 if settings.mode == "raw" else darkness) < settings.free_thresh)
    if settings.mode != "raw" and not settings.negate:
        free &= ~_saved_as_unknown(lightness, free)
    if mask:
        valid = _read_picture(mask)[0] > 0
        if valid.shape != free.shape:
            raise FileFormatError(mask, f"it is {valid.shape[::-1]} pixels, and the map {free.shape[::-1]}")
        free &= valid
    x, y, yaw = settings.origin
    return OccupancyMap(free[::-1], settings.resolution, (x, y, yaw))


def _saved_as_unknown(lightness: np.ndarray, free: np.ndarray) -> np.ndarray:
    """ROS 2 saves unknown cells in a grey that its own `free_thresh` of 0.25 then loads as free."""
    is_grey = lightness * 255 < _UNKNOWN_GREY + _GREY_TOLERANCE
    return is_grey & (free & ~is_grey).any() & (np.rint(lightness * 255) == _UNKNOWN_GREY).any()


def write_ros_map(grid: OccupancyMap, path: Path, negate: bool = False) -> None:
    """Write `grid` as the YAML file `path` and a PGM beside it. With `negate`, free cells are black."""
    write_grid(grid.free != negate, path.with_suffix(".pgm"))
    settings = {"image": path.with_suffix(".pgm").name, "resolution": grid.resolution, "origin": list(grid.origin)}
    with atomic_write(path) as file:
        yaml.safe_dump(settings | {"negate": int(negate)} | _THRESHOLDS, file, encoding="utf-8", sort_keys=False)


def write_grid(cells: np.ndarray, path: Path) -> None:
    """Write the mask `cells` to the picture `path`, with true as white and its first row at the bottom."""
    with atomic_write(path) as file:
        Image.fromarray(cells[::-1].astype(np.uint8) * 255).save(file, Image.registered_extensions()[path.suffix])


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
