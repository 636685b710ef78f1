"""A summary of the agent's own map and trail, as a policy's memory.

A recurrent network has to learn to remember walls, which takes far more than an hour on two cores. This remembers them
for it, from the task's own sensors, and leaves every decision to the policy.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from gymnasium.spaces import Box

from navarena_agents.depth import DepthCamera, on_the_map, pixel_in_space, poses_in
from navarena_agents.policies.sb3.floor_map import (
    CELL,
    FREE,
    OBSTACLE,
    SIDE,
    add_bumps,
    add_depth,
    cell_at,
    cell_toward,
)
from navarena_agents.policies.sb3.wrapper import SENSORS, Batch, EpisodeView, Spaces, Wrapper
from navarena_gym import Action, Protocol
from navarena_gym.core.errors import SettingError
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.scenes.houses.categories import goal_category

_RAYS, _RAY_LENGTH = 36, 4.0
_TRAIL_DIRECTIONS, _TRAIL_RADII, _TRAIL_CELLS = 12, (0.5, 1.0, 2.0), 4
_TARGET_RAYS, _TARGET_FEATURES = 12, 6
_MAP_FEATURES = 2 * _RAYS + _TRAIL_DIRECTIONS * len(_TRAIL_RADII) + 1 + _TARGET_FEATURES + 2 * _TARGET_RAYS
SEMANTIC_IDS = 1024
_SHORT_STEP = 0.6


class Surroundings(Wrapper):
    """Adds `surroundings`. With the `semantic` sensor it also remembers where ObjectNav's goal was seen."""

    def __init__(self, protocol: Protocol, count: int, spaces: Spaces) -> None:
        if not {"gps", "compass"} <= spaces.keys() or protocol.actions != "discrete":
            raise SettingError("The wrapper surroundings needs discrete actions, and a task with gps and compass")
        self._sees_goals = "semantic" in spaces
        if self._sees_goals and spaces["semantic"].shape != getattr(spaces.get("depth"), "shape", None):
            raise SettingError("The wrapper surroundings needs semantic and depth pictures of one size")
        self._protocol, self._camera = protocol, DepthCamera.of(protocol)
        self._maps = np.zeros((count, SIDE, SIDE), np.uint8)
        self._trails = np.zeros((count, SIDE // _TRAIL_CELLS, SIDE // _TRAIL_CELLS), np.float32)
        self._goal_ids = np.zeros((count, SEMANTIC_IDS), bool)
        self._places, self._targets = np.zeros((2, count, 2))
        self._tilts, self._walked = np.zeros((2, count))
        self.sensors = {"goal_ids": f"{SENSORS}:GoalIds"} if self._sees_goals else {}
        self.spaces = {key: space for key, space in spaces.items() if key != "semantic"}
        self.spaces["surroundings"] = Box(-10, 10, (_MAP_FEATURES + len(Action) + 2,))

    def begin(self, slot: int, episode: EpisodeView) -> None:
        """Clear the map of `slot`, and note which semantic ids are the goal of `episode`."""
        for memory in (self._maps, self._trails, self._goal_ids, self._places, self._walked):
            memory[slot] = 0
        self._targets[slot], self._tilts[slot] = np.nan, math.radians(self._protocol.camera_tilt)
        if self._sees_goals and episode is not None:
            self._goal_ids[slot] = goal_ids_among(episode.observe_semantic()["labels"], episode.object_category)

    def observe(self, observations: Batch, actions: np.ndarray, episodes: Sequence[EpisodeView]) -> Batch:
        """Add `observations` and the `actions` before them to the maps, and return them with `surroundings` added."""
        poses, protocol = poses_in(observations), self._protocol
        moved = np.hypot(*(poses[:, :2] - self._places).T)
        bumped = (actions == Action.FORWARD) & (moved < _SHORT_STEP * protocol.step_size)
        self._places, self._walked = poses[:, :2].copy(), self._walked + moved
        if protocol.tilt_angle:
            looks = (actions == Action.LOOK_UP).astype(int) - (actions == Action.LOOK_DOWN)
            self._tilts += math.radians(protocol.tilt_angle) * looks
        if "depth" in observations:
            add_depth(self._maps, self._camera, observations["depth"], poses, self._tilts)
        add_bumps(self._maps, poses, bumped, float(protocol.body_radius))
        if self._sees_goals:
            if episodes[0] is None:
                self._goal_ids[:] = observations["goal_ids"]
            pictures = observations["depth"], observations["semantic"]
            _locate_goals(self._targets, self._goal_ids, self._camera, *pictures, poses, self._tilts)
        elif (goals := observations.get("pointgoal_with_gps_compass")) is not None:
            bearings = poses[:, 2] + goals[:, 1]
            self._targets = poses[:, :2] + goals[:, :1] * np.column_stack([np.cos(bearings), np.sin(bearings)])

        summary = np.zeros((len(poses), *self.spaces["surroundings"].shape), np.float32)
        _summarize(self._maps, self._trails, poses, self._targets, summary)
        summary[np.arange(len(poses)), _MAP_FEATURES + actions] = 1
        summary[:, -2], summary[:, -1] = bumped, np.minimum(self._walked / 10, 3)
        return {**observations, "surroundings": summary}


def goal_ids_among(labels: Mapping[int, str], category: str | None) -> np.ndarray:
    """Return, for every semantic id, whether its name in `labels` is one of `category`."""
    are_goals = np.zeros(SEMANTIC_IDS, bool)
    are_goals[[key for key, name in labels.items() if goal_category(name) == category]] = True
    return are_goals


@kernel
def _locate_goals(
    targets: np.ndarray,
    goal_ids: np.ndarray,
    camera: DepthCamera,
    depths: np.ndarray,
    semantics: np.ndarray,
    poses: np.ndarray,
    tilts: np.ndarray,
) -> None:
    """Keep, of the goal's points in view and the one remembered, the nearest."""
    for slot in range(len(targets)):
        x, y, sine, cosine = poses[slot, 0], poses[slot, 1], math.sin(poses[slot, 2]), math.cos(poses[slot, 2])
        least = math.hypot(targets[slot, 0] - x, targets[slot, 1] - y)
        tilt = math.sin(tilts[slot]), math.cos(tilts[slot])
        for row in range(depths.shape[1]):
            for column in range(depths.shape[2]):
                if goal_ids[slot, semantics[slot, row, column, 0] % SEMANTIC_IDS]:
                    ahead, left, _ = pixel_in_space(camera, depths[slot], row, column, tilt)
                    # Beyond the sensor's range only the direction is right, so the guess is put well past it.
                    if camera.offset + camera.scale * depths[slot, row, column, 0] >= camera.farthest:
                        ahead, left = 2 * ahead, 2 * left
                    if not math.hypot(ahead, left) >= least:
                        least = math.hypot(ahead, left)
                        targets[slot, 0], targets[slot, 1] = on_the_map(x, y, sine, cosine, ahead, left)


@kernel
def _summarize(
    maps: np.ndarray, trails: np.ndarray, poses: np.ndarray, targets: np.ndarray, summaries: np.ndarray
) -> None:
    """Add the present place to each trail. Directions are reckoned from the heading, or from the target's bearing."""
    for slot in range(len(maps)):
        grid, trail, summary = maps[slot], trails[slot], summaries[slot]
        x, y, heading = poses[slot, 0], poses[slot, 1], poses[slot, 2]
        row, column = cell_at(x, y)
        trail[row // _TRAIL_CELLS, column // _TRAIL_CELLS] += 1
        summary[0], index = _visits(trail, x, y, 0.0, 0.0), 1
        for ray in range(_RAYS):
            to_obstacle, to_unseen = _cast(grid, x, y, heading + math.tau * ray / _RAYS)
            summary[index], summary[index + 1], index = math.exp(-to_obstacle), to_unseen / _RAY_LENGTH, index + 2
        for direction in range(_TRAIL_DIRECTIONS):
            for radius in _TRAIL_RADII:
                summary[index] = _visits(trail, x, y, heading + math.tau * direction / _TRAIL_DIRECTIONS, radius)
                index += 1
        if math.isnan(targets[slot, 0]):
            continue
        distance, bearing = (
            math.hypot(targets[slot, 0] - x, targets[slot, 1] - y),
            math.atan2(targets[slot, 1] - y, targets[slot, 0] - x),
        )
        summary[index], summary[index + 1], summary[index + 2] = (
            1,
            math.cos(bearing - heading),
            math.sin(bearing - heading),
        )
        summary[index + 3], summary[index + 4], summary[index + 5] = (
            math.log1p(distance),
            2 * math.exp(-distance),
            4 * math.exp(-5 * distance),
        )
        index += _TARGET_FEATURES
        for ray in range(_TARGET_RAYS):
            angle = bearing + math.tau * ray / _TARGET_RAYS
            summary[index] = min(_cast(grid, x, y, angle)[0] / min(distance + CELL, _RAY_LENGTH), 1.0)
            summary[index + 1], index = _visits(trail, x, y, angle, 0.75), index + 2


@inlined
def _cast(grid: np.ndarray, x: float, y: float, angle: float) -> tuple[float, float]:
    """How far it is to the first obstacle, and to the first cell that is not known to be free."""
    along_x, along_y, known = CELL * math.cos(angle), CELL * math.sin(angle), _RAY_LENGTH
    for step in range(1, round(_RAY_LENGTH / CELL)):
        cell = grid[cell_at(x + step * along_x, y + step * along_y)]
        if cell != FREE:
            known = min(known, step * CELL)
        if cell == OBSTACLE:
            return step * CELL, known
    return _RAY_LENGTH, known


@inlined
def _visits(trail: np.ndarray, x: float, y: float, angle: float, radius: float) -> float:
    row, column = cell_toward(x, y, angle, radius)
    return math.log1p(trail[row // _TRAIL_CELLS, column // _TRAIL_CELLS]) / 2
