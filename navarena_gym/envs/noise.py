"""Applies a protocol's noise models to a batch's motions and images."""

import dataclasses
import os
from typing import Any, Literal

import numpy as np

from navarena_gym.core.errors import InvalidActionError, SettingError
from navarena_gym.datasets.locating import PathArgument
from navarena_gym.simulators.noise import GaussianRgbNoise, PyRobotMotionNoise, RedwoodDepthNoise
from navarena_gym.simulators.simulator import CONTINUOUS
from navarena_gym.tasks.context import EpisodeRngs
from navarena_gym.tasks.randomization import EpisodeSettings

_NO_REDWOOD_TABLE = (
    "depth_noise needs Redwood's distortion table, which is third-party data. Pass redwood_table: the path of "
    "habitat-sim's redwood-depth-dist-model.npy. With redwood_table=False the model runs without its distortion, and "
    "the results list that as an override"
)
_ONLY_DISCRETE = (
    "motion_noise was measured for discrete steps and turns, so it needs the actions 'discrete' or 'pose'. "
    "The actions 'velocity' have velocity_noise"
)
_STRENGTHS = {"rgb": "intensity", "depth": "multiplier", "motion": "multiplier"}


class Noise:
    """The noise of one batch. `channels` has the model of each kind of image that has noise."""

    def __init__(
        self,
        redwood_table: PathArgument | Literal[False] | None,
        rngs: EpisodeRngs,
        settings: EpisodeSettings,
    ) -> None:
        protocol, self._settings = settings.at_most, settings
        if redwood_table and not protocol.depth_noise:
            raise SettingError("redwood_table would go unused: it is part of depth_noise, which is 0")
        if redwood_table is None and protocol.depth_noise:
            raise SettingError(_NO_REDWOOD_TABLE)
        if protocol.motion_noise and protocol.actions not in ("discrete", "pose"):
            raise SettingError(_ONLY_DISCRETE)
        self.channels: dict[str, GaussianRgbNoise | RedwoodDepthNoise] = {}
        if protocol.rgb_noise:
            self.channels["rgb"] = GaussianRgbNoise(protocol.rgb_noise)
        if protocol.depth_noise:
            table = os.fspath(redwood_table) if redwood_table else None
            self.channels["depth"] = RedwoodDepthNoise(protocol.depth_noise, table, protocol.legacy_redwood)
        robot, controller = protocol.motion_noise_robot, protocol.motion_noise_controller
        self._motion = PyRobotMotionNoise(robot, controller, protocol.motion_noise) if protocol.motion_noise else None
        self._rngs = rngs

    def on_image(self, image: np.ndarray, channel: str, slot: int, view: object) -> np.ndarray:
        """Return `image`, or a noisy copy that is the same for this `view` until the slot takes another step."""
        model = self.channels.get(channel)
        return self._of_slot(model, channel, slot).apply(image, self._rngs.new(slot, channel, view)) if model else image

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
            model = self._of_slot(self._motion, "motion", slot)
            real = model.apply(row["forward"], row["turn"], self._rngs.new(slot, "motion"))
            row["forward"], row["left"], row["turn"] = real.forward, real.left, real.turn
        return noisy

    def _of_slot(self, model: Any, kind: str, slot: int) -> Any:
        drawn = self._settings.drawn.get(f"{kind}_noise")
        return model if drawn is None else dataclasses.replace(model, **{_STRENGTHS[kind]: drawn.item(slot)})
