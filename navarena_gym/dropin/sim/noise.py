"""The noise models that a sensor's settings can name."""

import abc
import os
from typing import Any

import attrs
import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.dropin.sim.registry import registry
from navarena_gym.dropin.sim.sensor_specs import SensorType
from navarena_gym.dropin.versions import followed_version
from navarena_gym.simulators.noise import GaussianRgbNoise, RedwoodDepthNoise

_REDWOOD_TABLE_VARIABLE = "NAVARENA_REDWOOD_TABLE"


def global_generator() -> np.random.Generator:
    """Return a view of NumPy's global generator, because code for Habitat seeds its noise with `np.random.seed`."""
    return np.random.Generator(np.random.get_bit_generator())  # type: ignore[attr-defined]


@attrs.define(slots=False, kw_only=True)
class SensorNoiseModel(abc.ABC):
    """The base of the noise models. Subclass it, and give the subclass to `registry.register_noise_model`."""

    gpu_device_id: int | None = None

    @staticmethod
    @abc.abstractmethod
    def is_valid_sensor_type(sensor_type: SensorType) -> bool:
        """Return whether the model suits this type of sensor."""

    @abc.abstractmethod
    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        """Return a noisy copy of a picture."""

    def __call__(self, sensor_observation: np.ndarray) -> np.ndarray:
        return self.apply(sensor_observation)


@registry.register_noise_model(name="None")
class NoSensorNoiseModel(SensorNoiseModel):
    """Leaves every picture as it is."""

    @staticmethod
    def is_valid_sensor_type(sensor_type: SensorType) -> bool:
        return True

    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        return sensor_observation


class _ColorNoiseModel(SensorNoiseModel):
    @staticmethod
    def is_valid_sensor_type(sensor_type: SensorType) -> bool:
        return sensor_type == SensorType.COLOR

    def simulate(self, image: np.ndarray) -> np.ndarray:
        return self.apply(image)


@registry.register_noise_model
@attrs.define(slots=False, kw_only=True)
class GaussianNoiseModel(_ColorNoiseModel):
    """Adds `intensity_constant` times normal noise to every channel, on a scale from 0 to 1."""

    intensity_constant: float = 0.2
    mean: float = 0
    sigma: float = 1

    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        noise = GaussianRgbNoise(self.intensity_constant, self.mean, self.sigma)
        return noise.apply(sensor_observation, global_generator())


@registry.register_noise_model
@attrs.define(slots=False, kw_only=True)
class SpeckleNoiseModel(_ColorNoiseModel):
    """Scales every channel by 1 plus `intensity_constant` times normal noise."""

    intensity_constant: float = 0.2
    mean: float = 0
    sigma: float = 1

    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        gains = 1 + self.intensity_constant * global_generator().normal(self.mean, self.sigma, sensor_observation.shape)
        return (sensor_observation * gains).clip(0, 255).astype(np.uint8)


@registry.register_noise_model
class PoissonNoiseModel(_ColorNoiseModel):
    """Shot noise. Full brightness is as many photons as the picture has distinct values, rounded up to a power of 2."""

    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        photons_per_level = (1 << (len(np.unique(sensor_observation)) - 1).bit_length()) / 255
        photons = global_generator().poisson(sensor_observation * photons_per_level)
        return (photons / photons_per_level).clip(0, 255).astype(np.uint8)


@registry.register_noise_model
@attrs.define(slots=False, kw_only=True)
class SaltAndPepperNoiseModel(_ColorNoiseModel):
    """Overwrites about the share `amount` of the values, and the share `s_vs_p` of those with salt.

    As in Habitat, pepper is 0 and salt is 1, not 255. The last row, the last column and alpha are never hit.
    """

    s_vs_p: float = 0.5
    amount: float = 0.05

    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        noisy, rng = sensor_observation.copy(), global_generator()
        exposed = noisy[:-1, :-1, :-1]
        count = round(self.amount * noisy.size)
        exposed.flat[rng.integers(exposed.size, size=count)] = rng.random(count) < self.s_vs_p
        return noisy


@registry.register_noise_model
@attrs.define(slots=False, kw_only=True)
class RedwoodDepthNoiseModel(SensorNoiseModel):
    """Imitates a structured-light camera. `$NAVARENA_REDWOOD_TABLE` names its distortion table, which is not ours."""

    noise_multiplier: float = 1.0

    def __attrs_post_init__(self) -> None:
        if not (named := os.environ.get(_REDWOOD_TABLE_VARIABLE)):
            raise SettingError(
                f"RedwoodDepthNoiseModel needs its distortion table. Set {_REDWOOD_TABLE_VARIABLE} to the path of "
                "habitat-sim's redwood-depth-dist-model.npy, or to `false` for the noise without the distortion."
            )
        table = None if named.lower() == "false" else named
        self._noise = RedwoodDepthNoise(self.noise_multiplier, table, legacy_layout=followed_version() == "0.1.7")

    @staticmethod
    def is_valid_sensor_type(sensor_type: SensorType) -> bool:
        return sensor_type == SensorType.DEPTH

    def apply(self, sensor_observation: np.ndarray) -> np.ndarray:
        return self._noise.apply(sensor_observation, global_generator())

    simulate = apply


def make_sensor_noise_model(name: str, kwargs: dict[str, Any]) -> SensorNoiseModel:
    """Return the registered noise model of this name, made with these keywords."""
    if (model_class := registry.get_noise_model(name)) is None:
        raise SettingError(f"No sensor noise model named {name!r} is registered")
    return model_class(**kwargs)
