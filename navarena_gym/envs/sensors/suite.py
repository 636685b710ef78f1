"""Reads the sensors of a task and of its user."""

import copy
from collections.abc import Collection, Sequence

import numpy as np
from gymnasium import spaces

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.sensors.sensor import Sensor


class SensorSuite:
    """An instance of each sensor class, for one batch.

    Args:
        classes: The sensors.
        context: The batch.
        taken: The keys that the cameras use.

    Raises:
        SettingError: A sensor has no key or no space, or its key is taken.
    """

    def __init__(self, classes: Sequence[type[Sensor]], context: Context, taken: Collection[str]) -> None:
        self._generators = context.generators
        self.sensors = [make_sensor(context) for make_sensor in classes]
        self.spaces: dict[str, spaces.Box] = {}
        for sensor in self.sensors:
            name, key, space = type(sensor).__name__, getattr(sensor, "key", None), getattr(sensor, "space", None)
            if not isinstance(key, str) or not isinstance(space, spaces.Box):
                raise SettingError(f"The sensor {name} needs a `key` that is a string, and a `space` that is a Box")
            if key in taken or key in self.spaces:
                raise SettingError(f"The sensor {name} cannot have the key {key!r}: the observation already has it")
            self.spaces[key] = copy.deepcopy(space)  # A class's space would share its generator among environments.
        self._layouts = [
            (sensor, sensor.space.dtype, (sensor.num_envs, *sensor.space.shape)) for sensor in self.sensors
        ]

    def reset(self, slot: int, episode: Episode) -> None:
        """Tell each sensor that `episode` is beginning in `slot`."""
        for sensor in self.sensors:
            sensor.reset(slot, episode)

    def observe(self) -> dict[str, np.ndarray]:
        """Return a new array for each key, with a row for each slot."""
        self._generators.start_call("observe")
        observations = {}
        for sensor, dtype, shape in self._layouts:
            readings = np.array(sensor.observe(), dtype)
            observations[sensor.key] = readings if readings.shape == shape else _reshaped(readings, shape, sensor)
        return observations


def _reshaped(readings: np.ndarray, shape: tuple[int, ...], sensor: Sensor) -> np.ndarray:
    """Axes of length 1 may be left out. Any other difference would mix up the environments' readings."""
    if readings.squeeze().shape != tuple(length for length in shape if length != 1):
        raise SettingError(
            f"{type(sensor).__name__}.observe must return a row for each environment, of shape {shape} in all, "
            f"not {readings.shape}"
        )
    return readings.reshape(shape)
