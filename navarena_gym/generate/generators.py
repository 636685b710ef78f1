"""The built-in generators: the samplers of `navarena_gym.sampling` under NavArena's settings and class names."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import to_z_up
from navarena_gym.generate.base_generator import BaseGenerator
from navarena_gym.generate.config import GeneratorConfig, PoseSettings, TaskSettings
from navarena_gym.generate.instruction_generators import BaseInstructionGenerator
from navarena_gym.generate.sim_env import BaseSimEnv, walkable_of
from navarena_gym.generate.timing import pose_steps
from navarena_gym.sampling.constraints import POINT_GOALS
from navarena_gym.sampling.navarena_episodes import (
    USUAL_ATTEMPTS,
    PoseGrid,
    Record,
    candidate_routes,
    goals_beside_objects,
    pose_record,
    sample_category,
    sample_pose,
)
from navarena_gym.storage.settings_files import parse_settings

_ADVICE = "Change trajectory_constraints, lower grid_spacing or robot_radius, or raise max_sampling_attempts."


@BaseGenerator.register("pointnav")
class PointNavGenerator(BaseGenerator):
    """Draws a start and a goal that are far enough apart, and plans the drive between them.

    For another kind of goal, a subclass needs only `sample_goals`.

    Args:
        config: The run's settings.

    Raises:
        SettingError: A value of `task_config` is wrong. An unknown key is an error too, except in a subclass.
    """

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        self._settings = parse_settings(TaskSettings, config.task_config, "task_config", not self._is_built_in())
        self.starts, self.ends = self._settings.start_constraints, self._settings.goal_constraints
        self.routes = self._settings.trajectory_constraints

    def sample_episode(self, env: BaseSimEnv) -> Record:
        """Draw an episode with its reference trajectory.

        Args:
            env: The environment, with its scene loaded and its `rng` seeded.
        """
        return self.sample_route(env)[0]

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        """Draw the goals of one attempt at an episode. Reaching any of them will do.

        Args:
            env: The environment. Draw from `env.rng`.

        Returns:
            Dictionaries with a `goal_type`, a `position` and a `rotation`.
        """
        return [{"goal_type": "position", **self._sample_pose(env, self.ends)}]

    def sample_route(self, env: BaseSimEnv) -> tuple[Record, np.ndarray]:
        """Draw starts and goals until a pair meets the `trajectory_constraints`.

        Args:
            env: The environment. Draw from `env.rng`.

        Returns:
            The episode, with its nearest goal first, and the corners of the shortest way there.

        Raises:
            SettingError: No pair did within `max_sampling_attempts`.
        """
        site, attempts = walkable_of(env), int(self.config.env_config.get("max_sampling_attempts") or USUAL_ATTEMPTS)
        candidates = candidate_routes(
            site, lambda: self._sample_pose(env, self.starts), lambda: self.sample_goals(env), attempts
        )
        shortest, longest = self.routes.min_geodesic_distance, self.routes.max_geodesic_distance
        route = replace(POINT_GOALS, min_distance=shortest, max_distance=longest).choose(candidates, site, _ADVICE)
        episode, path = route.details
        reference = self._reference_path(env, episode["start_state"], episode["goals"][0], route.distance)
        return episode | {"gt_path": reference}, to_z_up(path)

    def _is_built_in(self) -> bool:
        return type(self).__module__ == __name__

    def _grid(self, settings: PoseSettings) -> PoseGrid | None:
        grid = PoseGrid(settings.grid_spacing, settings.rotation_num, settings.max_start_points, self.config.seed)
        return grid if settings.sampler == "grid" else None

    def _sample_pose(self, env: BaseSimEnv, settings: PoseSettings) -> Record:
        return sample_pose(walkable_of(env), env.rng, self._grid(settings))

    def _reference_path(self, env: BaseSimEnv, start: Record, goal: Record, length: float) -> Record:
        stats = {"geodesic_distance": length, "euclidean_distance": math.dist(start["position"], goal["position"])}
        if not self.routes.require_gt_path:
            return {"stats": stats}
        start_yaw, goal_yaw = (2 * math.atan2(*pose["rotation"][2:]) for pose in (start, goal))
        steps: Any = env.plan_full_trajectory(start["position"], goal["position"], start_yaw, goal_yaw)
        speeds = np.asarray(steps["linear_velocity"])
        stats |= {"num_steps": len(speeds), "total_time": float(steps["timestamp"][-1])}
        stats |= {"avg_speed": float(speeds.mean()), "max_speed": float(speeds.max())}
        return {"stats": stats, "trajectory": steps}


@BaseGenerator.register("imagenav")
class ImageNavGenerator(PointNavGenerator):
    """Its goal is a pose, from which a picture is taken as the episode is written."""

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        return [{"goal_type": "image", **self._sample_pose(env, self.ends)}]


@BaseGenerator.register("objectnav")
class ObjectNavGenerator(PointNavGenerator):
    """Its goals are the poses in which the robot stands beside each object of one category, facing it."""

    _labels: list[Record] | None = None  # Those for which `_goals` was worked out.

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        if (labels := env.get_objects()) != self._labels:
            self._goals, self._labels = goals_beside_objects(walkable_of(env), self._settings.object_categories), labels
        return sample_category(self._goals, env.rng)


@BaseGenerator.register("vln")
class VLNGenerator(ObjectNavGenerator):
    """Adds instructions. Its goal is a pose, or an object if the `instruction_type` needs one."""

    def __init__(self, config: GeneratorConfig) -> None:
        settings = config.task_config
        strategy = settings.get("instruction_type") or settings.get("instruction_strategy") or "path_based"
        self._writer = BaseInstructionGenerator.init(str(strategy), config)
        super().__init__(config)

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        return super().sample_goals(env) if self._writer.needs_object else PointNavGenerator.sample_goals(self, env)

    def sample_episode(self, env: BaseSimEnv) -> Record:
        episode, path = self.sample_route(env)
        instructions = [
            {"instruction_text": self._writer.generate(episode, path, env.rng), "language": self._writer.language}
            for _ in range(self._settings.num_instructions_per_episode)
        ]
        return episode | {"instructions": instructions}

    def _is_built_in(self) -> bool:
        return super()._is_built_in() and type(self._writer).__module__ == BaseInstructionGenerator.__module__


@BaseGenerator.register("gridtraj")
class GridGenerator(PointNavGenerator):
    """Makes one episode, whatever the number asked for, whose steps are every pose of the start's grid."""

    def generate(self, env: BaseSimEnv, num_episodes: int) -> Iterator[Record]:
        if not (grid := self._grid(self.starts)):
            raise SettingError("gridtraj lists the poses of a grid, so start_constraints.sampler must be grid")
        points, headings = grid.points(walkable_of(env)), np.arange(grid.headings) * math.tau / grid.headings
        steps = pose_steps(to_z_up(points).repeat(len(headings), axis=0), np.tile(headings, len(points)))
        episode = {
            "start_state": pose_record(points[0], 0),
            "goals": [{"goal_type": "position", **pose_record(points[-1], headings[-1])}],
            "gt_path": {"stats": {"num_steps": len(points) * len(headings)}, "trajectory": steps},
        }
        yield self.named(episode, self.first_index)
