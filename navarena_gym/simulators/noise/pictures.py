"""Gaussian noise on colour, and the Redwood model of a structured-light depth camera (Choi, Zhou and Koltun, 2015).

Normal noise is drawn by looking 16 random bits a pixel up in a table of quantiles. That is several times quicker than
`Generator.standard_normal`, and no probability is off by more than 1 in 65,536.
"""

import functools
import math
import os
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.protocols import LARGEST_PICTURE_SIDE
from navarena_gym.kernels.threads import run_shares
from navarena_gym.rendering.picture_memory import empty_pictures
from navarena_gym.simulators.noise.fields import store_as_float

_LEVELS = 1 << 16
_VALUES_WORTH_A_THREAD = 1 << 17

_MAX_DEPTH = 10.0  # Metres. The camera reads 0 from here on.
_JITTER_SIGMA = 0.25  # Pixels.
_DISPARITY_SIGMA = 0.027778  # Pixels.
_STEPS_PER_PIXEL = 8  # Disparity is measured in eighths of a pixel.
_STEPS_AT_ONE_METRE = np.float32(35.130 * _STEPS_PER_PIXEL)

# The table divides a 640x480 picture into 80x80 cells. Each holds the ratios of true to measured depth at 1, 3, 5, 7
# and 9 metres, or zeros where the camera sees nothing.
_TABLE_WIDTH, _TABLE_HEIGHT = 640, 480
_CELLS = 80
_RATIOS = 5
_SMALLEST_RATIO = 1e-5
_LIMITS = np.float32(_MAX_DEPTH), np.float32(_SMALLEST_RATIO), _STEPS_AT_ONE_METRE
_WHERE_THE_TABLE_IS = "habitat-sim has it as habitat_sim/sensors/noise_models/data/redwood-depth-dist-model.npy"


@dataclass(frozen=True)
class GaussianRgbNoise:
    """Habitat's `GaussianNoiseModel`: independent normal noise on every channel of every pixel.

    On a scale from 0 to 1, a channel gains `intensity * (mean + sigma * z)`, where `z` is standard normal. The sum is
    clipped to that range and rounded down to a byte, so a picture darkens by half a level on average, as in Habitat.

    Args:
        intensity: Scales the whole noise. Habitat calls it `intensity_constant`, and its 2021 challenge uses 0.1.
        mean: The mean of the noise before it is scaled.
        sigma: The standard deviation of the noise before it is scaled.

    Raises:
        SettingError: A setting is not a finite number, or `intensity` or `sigma` is negative.
    """

    intensity: float = 0.2
    mean: float = 0.0
    sigma: float = 1.0

    def __post_init__(self) -> None:
        store_as_float(self, "intensity")
        store_as_float(self, "mean", least=-math.inf)
        store_as_float(self, "sigma")

    def apply(self, rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a noisy copy of a picture.

        Args:
            rgb: A `uint8` picture, or a batch of them, of any shape. An alpha channel gets noise too, as in Habitat.
            rng: The generator to draw from.

        Returns:
            A new `uint8` array of the same shape.

        Raises:
            SettingError: The picture is not of type `uint8`.
        """
        if rgb.dtype != np.uint8:
            raise SettingError(f"GaussianRgbNoise needs a picture of type uint8, not {rgb.dtype}")
        from navarena_gym.simulators.noise.pixel_kernels import add_offsets

        noisy = empty_pictures(rgb.shape, np.uint8)
        shares, channels = rgb.size // _VALUES_WORTH_A_THREAD, np.require(rgb, None, ["C", "W"]).reshape(-1)
        run_shares(add_offsets, shares, _key_from(rng), channels, _level_offsets(self), noisy.reshape(-1))
        return noisy


@functools.lru_cache(maxsize=16)
def _level_offsets(model: GaussianRgbNoise) -> np.ndarray:
    # A channel is a whole number, so rounding the sum down is the same as rounding the noise down.
    levels = 255 * model.intensity * (model.mean + model.sigma * normal_quantiles())
    return np.floor(levels).clip(-255, 255).astype(np.int16)


@functools.cache
def normal_quantiles() -> np.ndarray:
    """Return 65,536 equally likely values of the standard normal distribution, in rising order."""
    inverse_cdf = NormalDist().inv_cdf
    return np.array([inverse_cdf((level + 0.5) / _LEVELS) for level in range(_LEVELS)])


def _key_from(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 63))


@dataclass(frozen=True)
class RedwoodDepthNoise:
    """Habitat's `RedwoodDepthNoiseModel`, which imitates a structured-light depth camera.

    The model has four parts:

    1. Each pixel reads from a position that is off by normal noise of 0.25 pixels, in a picture of half the resolution.
    2. Depths of 10 m or more are lost, and read 0.
    3. The depth is divided by a ratio from the distortion table, which also blanks a border of the picture.
    4. The disparity, 35.13 / depth, gains normal noise of 1/36 and is rounded to eighths.

    Args:
        multiplier: Scales the normal noise of parts 1 and 4. Habitat calls it `noise_multiplier`.
        table: The path of Redwood's distortion table, which is third-party data and not part of this package.
            habitat-sim has it as `habitat_sim/sensors/noise_models/data/redwood-depth-dist-model.npy`.
            Without it, part 3 is left out.
        legacy_layout: Read the table as habitat-sim did up to 0.2.1. Those releases step through it by four values a
            cell instead of five, which gives another pattern of distortion and blanks other pixels. The 2020 and 2021
            challenges ran on them.

    Raises:
        SettingError: A setting is of the wrong type, or `multiplier` is negative.
        DataNotFoundError: There is no file at `table`.
        FileFormatError: The file at `table` is not the distortion table.
    """

    multiplier: float = 1.0
    table: str | None = None
    legacy_layout: bool = False

    def __post_init__(self) -> None:
        store_as_float(self, "multiplier")
        if not isinstance(self.legacy_layout, bool):
            raise SettingError(f"RedwoodDepthNoise's legacy_layout must be True or False, not {self.legacy_layout!r}")
        if self.table is not None:
            if not isinstance(self.table, str | os.PathLike):
                raise SettingError(f"RedwoodDepthNoise's table must be the path of a file, not {self.table!r}")
            # An absolute path still holds in a worker that has another working directory.
            object.__setattr__(self, "table", str(Path(self.table).expanduser().absolute()))
            _read_table(self.table)

    def apply(self, metres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a noisy copy of a depth picture.

        Habitat adds this noise to the simulator's raw depth. It clips to the sensor's range and normalises afterwards.

        Args:
            metres: Depth in metres, of shape (height, width) or (height, width, 1), with 0 where nothing was hit.
            rng: The generator to draw from.

        Returns:
            A new `float32` array of the same shape, in metres, with 0 where the camera has no reading.

        Raises:
            SettingError: The array is not one depth picture.
        """
        if metres.ndim < 2 or metres.shape[2:] not in ((), (1,)) or metres.dtype.kind != "f":
            raise SettingError(
                "RedwoodDepthNoise needs floating-point metres of shape (height, width) or (height, width, 1), "
                f"not {metres.dtype} of shape {metres.shape}"
            )
        from navarena_gym.simulators.noise.pixel_kernels import find_disparities, measure_depth

        shape, shares = metres.shape[:2], 3 * metres.size // _VALUES_WORTH_A_THREAD
        exact = np.require(metres, np.float32, ["C", "W"]).reshape(shape)
        steps, noisy = empty_pictures(shape, np.float32), empty_pictures(shape, np.float32)
        table = np.empty(0, np.float32) if self.table is None else _read_table(self.table)
        run_shares(find_disparities, shares, exact, table, _first_entries(*shape, self.legacy_layout), _LIMITS, steps)
        offsets = _noise_quantiles(self.multiplier)
        run_shares(measure_depth, shares, _key_from(rng), steps, *offsets, _STEPS_AT_ONE_METRE, noisy)
        return noisy.reshape(metres.shape)


@functools.lru_cache(maxsize=16)
def _noise_quantiles(multiplier: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the quantiles of the jitter, in whole pixels, and of the disparity's noise, in steps."""
    normal = multiplier * normal_quantiles()
    pixels = np.rint(_JITTER_SIGMA * normal).clip(-LARGEST_PICTURE_SIDE, LARGEST_PICTURE_SIDE)
    return pixels.astype(np.int16), (_DISPARITY_SIGMA * _STEPS_PER_PIXEL * normal).astype(np.float32)


@functools.lru_cache(maxsize=8)
def _first_entries(height: int, width: int, legacy_layout: bool) -> np.ndarray:
    """Return, for each pixel of a picture, where its cell starts in the flat table."""
    rows, columns = _cell_indices(height, _TABLE_HEIGHT), _cell_indices(width, _TABLE_WIDTH)
    entries = rows[:, None] * (_CELLS * _RATIOS) + columns * (_RATIOS - 1 if legacy_layout else _RATIOS)
    return entries.astype(np.uint16)


def _cell_indices(pixels: int, table_pixels: int) -> np.ndarray:
    stretched = np.arange(pixels) / max(pixels - 1, 1) * (table_pixels - 1)
    return (stretched + 0.5).astype(np.intp) // (table_pixels // _CELLS)


def _read_table(path: str) -> np.ndarray:
    if not Path(path).is_file():
        raise DataNotFoundError(f"There is no Redwood distortion table at {path}. {_WHERE_THE_TABLE_IS}.")
    return _parse_table(path, Path(path).stat().st_mtime_ns)


@functools.lru_cache(maxsize=4)
def _parse_table(path: str, modified: int) -> np.ndarray:
    """Return the table as one flat array. `modified` is part of the cache's key, so a changed file is read again."""
    try:
        table = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise FileFormatError(path, f"is not a whole .npy file of numbers. {_WHERE_THE_TABLE_IS}.") from error
    shapes = ((_CELLS, _CELLS * _RATIOS), (_CELLS, _CELLS, _RATIOS))
    if table.shape not in shapes or table.dtype.kind != "f" or not np.isfinite(table).all():
        raise FileFormatError(
            path,
            f"is not Redwood's distortion table, which holds finite floats of shape {shapes[0]}: "
            f"this holds {table.dtype} of shape {table.shape}. {_WHERE_THE_TABLE_IS}.",
        )
    return np.array(table, np.float32).ravel()
