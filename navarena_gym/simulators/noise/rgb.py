"""Gaussian noise on colour pictures."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.simulators.noise.fields import store_as_float
from navarena_gym.simulators.noise.quantiles import draw_indices, normal_quantiles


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

        noisy = np.empty(rgb.shape, np.uint8)
        add_offsets(rgb.flatten(), _level_offsets(self), draw_indices(rgb.size, rng), noisy.reshape(-1))
        return noisy


@functools.lru_cache(maxsize=16)
def _level_offsets(model: GaussianRgbNoise) -> np.ndarray:
    # A channel is a whole number, so rounding the sum down is the same as rounding the noise down.
    levels = 255 * model.intensity * (model.mean + model.sigma * normal_quantiles())
    return np.floor(levels).clip(-255, 255).astype(np.int16)
