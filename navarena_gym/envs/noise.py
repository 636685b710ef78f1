"""Applies a protocol's noise models to a batch's motions and pictures."""

import os
from typing import NamedTuple

import numpy as np

from navarena_gym.core.errors import InvalidActionError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.locating import PathArgument
from navarena_gym.simulators.noise import GaussianRgbNoise, PyRobotMotionNoise, RedwoodDepthNoise
from navarena_gym.simulators.simulator import CONTINUOUS
from navarena_gym.tasks.randomness import Generators

NO_REDWOOD_TABLE = (
    "Depth has only the jitter, quantisation and random noise of the Redwood model, and not its distortion. For the "
    "whole model, pass redwood_table: habitat-sim's redwood-depth-dist-model.npy, which is third-party data."
)
_ONLY_DISCRETE = "motion_noise was measured for discrete steps and turns, so it needs the actions 'discrete' or 'pose'"


class NoiseModels(NamedTuple):
    """The model for each channel and for motion. Each is None where there is no noise."""

    rgb: GaussianRgbNoise | None
    depth: RedwoodDepthNoise | None
    motion: PyRobotMotionNoise | None

    @classmethod
    def of(cls, protocol: Protocol, redwood_table: PathArgument | None) -> "NoiseModels":
        """Return the models that `protocol` asks for. `redwood_table` is the path of Redwood's distortion table."""
        if redwood_table is not None and not protocol.depth_noise:
            raise SettingError("redwood_table would go unused: it is part of depth_noise, which is 0")
        if protocol.motion_noise and protocol.actions not in ("discrete", "pose"):
            raise SettingError(_ONLY_DISCRETE)
        table = os.fspath(redwood_table) if isinstance(redwood_table, os.PathLike) else redwood_table
        motion = PyRobotMotionNoise(
            protocol.motion_noise_robot, protocol.motion_noise_controller, protocol.motion_noise
        )
        return cls(
            GaussianRgbNoise(protocol.rgb_noise) if protocol.rgb_noise else None,
            RedwoodDepthNoise(protocol.depth_noise, table, protocol.legacy_redwood) if protocol.depth_noise else None,
            motion if protocol.motion_noise else None,
        )


class Noise:
    """The noise of one batch.

    Args:
        models: What to apply.
        generators: Where the random numbers come from.
    """

    def __init__(self, models: NoiseModels, generators: Generators) -> None:
        self._generators, self._motion = generators, models.motion
        by_channel = {"rgb": models.rgb, "depth": models.depth}
        self.channels = {channel: model for channel, model in by_channel.items() if model}

    def on_picture(self, picture: np.ndarray, channel: str, slot: int, view: object) -> np.ndarray:
        """Return a picture with its noise, which is the same until the slot's agent takes another step.

        Args:
            picture: Colours, raw depth in metres, or ids. It is not changed, and is itself returned if it has no noise.
            channel: Which of those it is.
            slot: Whose picture it is.
            view: Tells it from the slot's other pictures: a panorama's turn, or a camera's name.
        """
        model = self.channels.get(channel)
        return model.apply(picture, self._generators.new(slot, channel, view)) if model else picture

    def on_motions(self, motions: np.ndarray) -> np.ndarray:
        """Return what an array of `MOTION` really does."""
        if not self._motion:
            return motions
        moves = motions["active"] & ((motions["forward"] != 0) | (motions["left"] != 0) | (motions["turn"] != 0))
        if (motions["action"][moves] == CONTINUOUS).any():
            raise InvalidActionError(_ONLY_DISCRETE)
        noisy = motions.copy()
        for slot in np.flatnonzero(moves).tolist():
            row = noisy[slot]
            real = self._motion.apply(row["forward"], row["turn"], self._generators.new(slot, "motion"))
            row["forward"], row["left"], row["turn"] = real.forward, real.left, real.turn
        return noisy
