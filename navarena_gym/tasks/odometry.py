"""Habitat's perfect position sensors."""

import math

import numpy as np
from gymnasium.spaces import Box

from navarena_gym.datasets.episode import Episode
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.tasks.task import GoalSensor, SensorContext

_FARTHEST = float(np.finfo(np.float32).max) / 4


class Odometry(GoalSensor):
    """`gps` is the offset from the start in the start's frame (forward, right); `compass` is the turn since then."""

    def __init__(self, context: SensorContext) -> None:
        super().__init__(context)
        self.spaces = {"gps": Box(-_FARTHEST, _FARTHEST, (2,)), "compass": Box(-math.pi, math.pi, (1,))}
        self._starts = np.zeros((len(context.simulator.agents), 3))

    def begin(self, slot: int, episode: Episode) -> None:
        agent = self.context.simulator.agents[slot]
        self._starts[slot] = agent["position"][0], agent["position"][2], agent["yaw"]

    def observe(self) -> dict[str, np.ndarray]:
        gps, compass = np.empty((len(self._starts), 2), np.float32), np.empty((len(self._starts), 1), np.float32)
        _read_odometry(self.context.simulator.agents, self._starts, gps, compass)
        return {"gps": gps, "compass": compass}


class PointGoal(GoalSensor):
    """The goal's distance in plan view, and its bearing, positive to the left."""

    def __init__(self, context: SensorContext) -> None:
        super().__init__(context)
        low, high = np.array([[0, -math.pi], [_FARTHEST, math.pi]], np.float32)
        self.spaces = {"pointgoal_with_gps_compass": Box(low, high)}
        self._goals = np.zeros((len(context.simulator.agents), 2))

    def begin(self, slot: int, episode: Episode) -> None:
        self._goals[slot] = episode.first_goal[::2]

    def observe(self) -> dict[str, np.ndarray]:
        readings = np.empty(self._goals.shape, np.float32)
        _read_point_goals(self.context.simulator.agents, self._goals, readings)
        return {"pointgoal_with_gps_compass": readings}


@kernel
def _read_odometry(agents: np.ndarray, starts: np.ndarray, gps: np.ndarray, compass: np.ndarray) -> None:
    for slot in range(len(agents)):
        position, start_yaw = agents[slot].position, starts[slot, 2]
        forward, left = _in_frame(position[0] - starts[slot, 0], position[2] - starts[slot, 1], start_yaw)
        gps[slot, 0], gps[slot, 1] = forward, -left
        compass[slot, 0] = (agents[slot].yaw - start_yaw + math.pi) % math.tau - math.pi


@kernel
def _read_point_goals(agents: np.ndarray, goals: np.ndarray, readings: np.ndarray) -> None:
    for slot in range(len(agents)):
        position = agents[slot].position
        forward, left = _in_frame(goals[slot, 0] - position[0], goals[slot, 1] - position[2], agents[slot].yaw)
        readings[slot, 0], readings[slot, 1] = math.sqrt(forward * forward + left * left), math.atan2(left, forward)


@inlined
def _in_frame(x: float, z: float, yaw: float) -> tuple[float, float]:
    sine, cosine = math.sin(yaw), math.cos(yaw)
    return -sine * x - cosine * z, -cosine * x + sine * z
