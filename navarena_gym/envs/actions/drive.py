"""A wheeled base between `velocity` actions and the floor: its latency, its limits and its slip."""

import math
from collections.abc import Iterable

import numpy as np
from gymnasium.spaces import Box

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import DRIVE_SETTINGS
from navarena_gym.envs.actions.continuous import VelocityActions
from navarena_gym.envs.actions.discrete import ActionSpace
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.sensors.sensor import Sensor

_MOST_PENDING = 1000
_DRAWS_AT_ONCE = 64  # Making a generator costs more than a step.
_TRUNCATION = 3.0  # Standard deviations.
_DRIFT = 1.0  # Radians a metre: wheels that slip unequally also turn a base that drives straight.
_TO_RADIANS = np.array([1, math.pi / 180])
_FASTEST = float(np.finfo(np.float32).max) / 4


class Drive:
    """The bases of a batch. A row of `records` is all that a slot's next steps depend on."""

    def __init__(self, context: Context) -> None:
        self._context, count = context, len(context.simulator.agents)
        delay = context.settings.at_most.latency / context.protocol.time_step
        if delay > _MOST_PENDING:
            raise SettingError(f"latency may be at most {_MOST_PENDING:,} times time_step")
        fields = [
            ("commands", float, (int(delay) + 2, 2)),  # The latest first.
            ("wheels", float, (2,)),  # The linear and angular speeds, before any slip.
            ("slips", float, (_DRAWS_AT_ONCE, 3)),
            ("count", int),  # Of the commands since the episode began.
            ("start", float, (3,)),  # x, z and yaw before the latest command, or NaN at rest.
            ("turn_rate", float),
        ]
        self.records = np.zeros(count, fields)

    def halt(self, slots: int | np.ndarray) -> None:
        """Bring some bases to rest, and drop the commands that are on their way."""
        for name, value in (("commands", 0), ("wheels", 0), ("start", np.nan), ("turn_rate", 0), ("count", 0)):
            self.records[name][slots] = value

    def primitives(self, space: ActionSpace, actions: np.ndarray) -> Iterable[np.ndarray]:
        """Return what the live slots really do when they are given `actions`."""
        context, records = self._context, self.records
        live = context.history.progress["live"]
        if not isinstance(space, VelocityActions):
            self.halt(live)
            return space.primitives(actions, context.simulator)
        # A stop is the agent's word that it has arrived, so it is judged on the command and is not delayed.
        stops, agents = space.stops(actions), context.simulator.agents
        ended = records[~live]
        speeds = self._slipped(self._accelerated(self._delayed(actions)))
        records["start"][:, :2], records["start"][:, 2] = agents["position"][:, ::2], agents["yaw"]
        records["turn_rate"] = speeds[:, 1]
        if stops.any():
            self.halt(stops)
        records[~live] = ended
        return space.carry_out(speeds, stops)

    def velocities(self) -> np.ndarray:
        """Return the (N, 2) speeds at which the bases really went ahead and turned during the latest command."""
        x, z, yaw = self.records["start"].T
        now = self._context.simulator.agents["position"]
        ahead = ((x - now[:, 0]) * np.sin(yaw) + (z - now[:, 2]) * np.cos(yaw)) / self._context.protocol.time_step
        return np.column_stack([np.where(np.isnan(yaw), 0, ahead), self.records["turn_rate"]])

    def _delayed(self, actions: np.ndarray) -> np.ndarray:
        """The mean, over this step, of the commands that have reached the wheels."""
        top, commands = self._limits("speed"), self.records["commands"]
        commands[:, 1:], commands[:, 0] = commands[:, :-1], np.minimum(np.maximum(actions, -top), top)
        delays = self._context.settings.column("latency") / self._context.protocol.time_step
        shares = np.maximum(1 - abs(np.arange(commands.shape[1]) - delays[:, None]), 0)
        return (shares[..., None] * commands).sum(axis=1)

    def _accelerated(self, wanted: np.ndarray) -> np.ndarray:
        most, wheels = self._limits("accel") * self._context.protocol.time_step, self.records["wheels"]
        wheels[:] = np.minimum(np.maximum(wanted, wheels - most), wheels + most)
        return wheels.copy()

    def _slipped(self, speeds: np.ndarray) -> np.ndarray:
        context, records = self._context, self.records
        if not context.settings.at_most.velocity_noise:
            return speeds
        places = records["count"] % _DRAWS_AT_ONCE
        for slot in np.flatnonzero(places == 0).tolist():
            normals = context.rngs.new(slot, "velocity").normal(size=(_DRAWS_AT_ONCE, 3))
            records["slips"][slot] = normals.clip(-_TRUNCATION, _TRUNCATION)
        records["count"] += 1
        errors = records["slips"][np.arange(len(places)), places] * context.settings.column("velocity_noise")[:, None]
        slipped = speeds * np.maximum(1 + errors[:, :2], 0)
        slipped[:, 1] += _DRIFT * speeds[:, 0] * errors[:, 2]
        return slipped

    def _limits(self, kind: str) -> np.ndarray:
        column = self._context.settings.column
        return np.column_stack([column(f"max_linear_{kind}"), column(f"max_angular_{kind}")]) * _TO_RADIANS


def drive_for(context: Context) -> Drive | None:
    """Return the batch's bases, or None if every action is carried out as it is given and no speed is observed."""
    protocol = context.protocol
    wanted = protocol.uses(DRIVE_SETTINGS) + ["The sensor velocity"] * ("velocity" in protocol.sensors)
    if wanted and protocol.actions != "velocity":
        raise SettingError(f"{wanted[0]} would go unused: it needs actions='velocity', not {protocol.actions!r}")
    return Drive(context) if wanted else None


class Velocity(Sensor):
    """The metres a second ahead and the radians a second to the left that the latest action really came to."""

    key, space = "velocity", Box(-_FASTEST, _FASTEST, (2,))

    def observe(self) -> np.ndarray:
        return self._context.drive.velocities()
