"""Habitat's perfect position sensors."""

import math

import numpy as np
from gymnasium.spaces import Box

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.sensors.sensor import Sensor

_FARTHEST = float(np.finfo(np.float32).max) / 4


class _FromTheStart(Sensor):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._starts = np.zeros((self.num_envs, 3))  # x, z and heading.

    def reset(self, slot: int, episode: Episode) -> None:
        agent = self._context.simulator.agent(slot)
        self._starts[slot] = agent.position[0], agent.position[2], agent.yaw


class Gps(_FromTheStart):
    """The offset from the start in the start's frame: metres forward, and metres to the right."""

    key = "gps"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.space = Box(-_FARTHEST, _FARTHEST, (2,))

    def observe(self) -> np.ndarray:
        readings = np.empty((len(self._starts), 2), np.float32)
        _read_gps(self.agents.records, self._starts, readings)
        return readings


class Compass(_FromTheStart):
    """The turn since the start, in radians to the left."""

    key = "compass"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.space = Box(-math.pi, math.pi, (1,))

    def observe(self) -> np.ndarray:
        readings = np.empty((len(self._starts), 1), np.float32)
        _read_compass(self.agents.records, self._starts, readings)
        return readings


ODOMETRY = (Gps, Compass)


class PointGoalWithGpsCompass(Sensor):
    """The goal's distance in plan view, and its bearing, positive to the left, from where the agent is now."""

    key = "pointgoal_with_gps_compass"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.space = Box(*np.array([[0, -math.pi], [_FARTHEST, math.pi]], np.float32))

    def reset(self, slot: int, episode: Episode) -> None:
        if not len(self._context.goals[slot]):
            raise SettingError(
                f"Episode {episode.episode_id} in {episode.scene_id} has no goals, which this task needs"
            )

    def observe(self) -> np.ndarray:
        context = self._context
        readings = np.empty((len(context.first_goals), 2), np.float32)
        _read_point_goals(context.agents.records, context.first_goals, readings)
        return readings

    def from_start(self, slot: int) -> np.ndarray:
        """Return what it would read at the start, for the goal as it is now."""
        reading = np.empty((1, 2), np.float32)
        start = self._context.agents.records[slot : slot + 1].copy()
        for name in ("position", "yaw"):
            start[name] = self._context.history.states[name][slot, 0]
        _read_point_goals(start, self._context.first_goals[slot : slot + 1], reading)
        return reading[0]


class PointGoal(PointGoalWithGpsCompass):
    """The goal's distance and bearing from the start. They are not updated as the agent moves."""

    key = "pointgoal"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._at_start = np.zeros((self.num_envs, 2), np.float32)

    def reset(self, slot: int, episode: Episode) -> None:
        super().reset(slot, episode)
        self._at_start[slot] = super().observe()[slot]

    def observe(self) -> np.ndarray:
        return self._at_start

    def from_start(self, slot: int) -> np.ndarray:
        return self._at_start[slot]


@kernel
def _read_gps(agents: np.ndarray, starts: np.ndarray, readings: np.ndarray) -> None:
    for slot in range(len(agents)):
        position = agents[slot].position
        forward, left = _in_frame(position[0] - starts[slot, 0], position[2] - starts[slot, 1], starts[slot, 2])
        readings[slot, 0], readings[slot, 1] = forward, -left


@kernel
def _read_compass(agents: np.ndarray, starts: np.ndarray, readings: np.ndarray) -> None:
    for slot in range(len(agents)):
        readings[slot, 0] = (agents[slot].yaw - starts[slot, 2] + math.pi) % math.tau - math.pi


@kernel
def _read_point_goals(agents: np.ndarray, goals: np.ndarray, readings: np.ndarray) -> None:
    for slot in range(len(agents)):
        position = agents[slot].position
        forward, left = _in_frame(goals[slot, 0] - position[0], goals[slot, 2] - position[2], agents[slot].yaw)
        readings[slot, 0], readings[slot, 1] = math.sqrt(forward * forward + left * left), math.atan2(left, forward)


@inlined
def _in_frame(x: float, z: float, yaw: float) -> tuple[float, float]:
    sine, cosine = math.sin(yaw), math.cos(yaw)
    return -sine * x - cosine * z, -cosine * x + sine * z
