"""The built-in generators."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import check_choice
from navarena_gym.sampling.generator.base import BaseGenerator, Record
from navarena_gym.sampling.generator.config import GeneratorConfig, PoseSettings, TaskSettings
from navarena_gym.sampling.generator.instructions import BaseInstructionGenerator
from navarena_gym.sampling.generator.sim_env import BaseSimEnv, Point, path_length
from navarena_gym.sampling.generator.timing import pose_steps
from navarena_gym.storage.settings_files import parse_settings

_BESIDE = 1.0


@BaseGenerator.register("pointnav")
class PointNavGenerator(BaseGenerator):
    """A start and a goal that are far enough apart, and the drive between them. Subclasses change the goals."""

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        self._settings = parse_settings(TaskSettings, config.task_config, "task_config", not self._is_built_in())
        self.starts, self.ends = self._settings.start_constraints, self._settings.goal_constraints
        self.routes = self._settings.trajectory_constraints

    def sample_episode(self, env: BaseSimEnv) -> Record:
        return self.sample_route(env)[0]

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        """Reaching any of them will do."""
        return [{"goal_type": "position", **self._pose(env, self.ends)}]

    def sample_route(self, env: BaseSimEnv) -> tuple[Record, np.ndarray]:
        """An episode, with the nearest goal first, and the corners of the way there."""
        shortest, longest = self.routes.min_geodesic_distance, self.routes.max_geodesic_distance
        for _ in range(attempts := int(self.config.env_config.get("max_sampling_attempts") or 100)):
            start, goals = self._pose(env, self.starts), self.sample_goals(env)
            paths = [(env.get_shortest_path(start["position"], goal["position"]), goal) for goal in goals]
            ways = sorted(
                ((path_length(path), path, goal) for path, goal in paths if path is not None), key=lambda way: way[0]
            )
            if ways and shortest <= ways[0][0] <= longest and self._suits(start, ways[0][2]):
                length, path, nearest = ways[0]
                record = {"start_state": start, "goals": [goal for _, _, goal in ways]}
                return record | {"gt_path": self._drive(env, start, nearest, length)}, np.asarray(path, float)
        raise SettingError(
            f"No route of {shortest:g} to {longest:g} m was found in {self.config.scene_path} in {attempts} tries. "
            "Change trajectory_constraints, or lower grid_spacing or robot_radius."
        )

    def _is_built_in(self) -> bool:
        return type(self).__module__ == __name__

    def _suits(self, start: Record, goal: Record) -> bool:
        """A goal that is given in plan view must be on the start's storey."""
        return "object_category" in goal or abs(start["position"][2] - goal["position"][2]) < 0.5

    def _drive(self, env: BaseSimEnv, start: Record, goal: Record, length: float) -> Record:
        stats = {"geodesic_distance": length, "euclidean_distance": math.dist(start["position"], goal["position"])}
        if not self.routes.require_gt_path:
            return {"stats": stats}
        start_yaw, goal_yaw = (2 * math.atan2(*pose["rotation"][2:]) for pose in (start, goal))
        steps: Any = env.plan_full_trajectory(start["position"], goal["position"], start_yaw, goal_yaw)
        speeds = np.asarray(steps["linear_velocity"])
        stats |= {"num_steps": len(speeds), "total_time": float(steps["timestamp"][-1])}
        return {
            "stats": stats | {"avg_speed": float(speeds.mean()), "max_speed": float(speeds.max())},
            "trajectory": steps,
        }

    def _pose(self, env: BaseSimEnv, sampling: PoseSettings) -> Record:
        if sampling.sampler == "random":
            if (point := env.sample_navigable_point()) is None:
                raise SettingError(f"No place to stand was found in {self.config.scene_path}")
            return _posed(point, env.rng.uniform(-math.pi, math.pi))
        points = self._grid(env, sampling)
        turn = env.rng.integer(0, sampling.rotation_num - 1) / sampling.rotation_num
        return _posed(points[env.rng.integer(0, len(points) - 1)], math.remainder(math.tau * turn, math.tau))

    def _grid(self, env: BaseSimEnv, sampling: PoseSettings) -> np.ndarray:
        points = env.grid_points(sampling.grid_spacing)
        if not len(points):
            raise SettingError(f"The robot fits at no point of a {sampling.grid_spacing:g} m grid: lower grid_spacing")
        if sampling.max_start_points:
            return points[PortableRandom(self.config.seed).shuffled(range(len(points)))[: sampling.max_start_points]]
        return points


@BaseGenerator.register("imagenav")
class ImageNavGenerator(PointNavGenerator):
    """The goal's picture is drawn as the episode is written."""

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        return [{"goal_type": "image", **self._pose(env, self.ends)}]


@BaseGenerator.register("objectnav")
class ObjectNavGenerator(PointNavGenerator):
    """A goal is where the robot can stand beside an object, facing it. Every object of the category is one."""

    _goals_for: tuple[Any, dict[str, list[Record]]] = (None, {})

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        goals = self.object_goals(env)
        return [dict(goal) for goal in goals[env.rng.choice(sorted(goals))]]

    def object_goals(self, env: BaseSimEnv) -> dict[str, list[Record]]:
        labels, wanted = env.get_objects(), self._settings.object_categories
        if labels != self._goals_for[0]:
            goals: dict[str, list[Record]] = {}
            for label in labels:
                if (not wanted or label["category"] in wanted) and (goal := _goal_beside(env, label)):
                    goals.setdefault(label["category"], []).append(goal)
            self._goals_for = labels, goals
        if not self._goals_for[1]:
            have = (
                ", ".join(sorted({label["category"] for label in labels})) or "none: a forged scene needs a labels.json"
            )
            kind = f" of {', '.join(map(str, wanted))}" if wanted else ""
            raise SettingError(
                f"{self.config.scene_path} has no object{kind} that can be reached. Its categories are {have}."
            )
        return self._goals_for[1]


@BaseGenerator.register("vln")
class VLNGenerator(ObjectNavGenerator):
    def __init__(self, config: GeneratorConfig) -> None:
        settings = config.task_config
        strategy = settings.get("instruction_type") or settings.get("instruction_strategy") or "path_based"
        self.narrator = BaseInstructionGenerator.init(str(strategy), config)
        super().__init__(config)

    def sample_goals(self, env: BaseSimEnv) -> list[Record]:
        return super().sample_goals(env) if self.narrator.needs_object else PointNavGenerator.sample_goals(self, env)

    def sample_episode(self, env: BaseSimEnv) -> Record:
        record, path = self.sample_route(env)
        texts = [
            self.narrator.generate(record, path, env.rng) for _ in range(self._settings.num_instructions_per_episode)
        ]
        return record | {
            "instructions": [{"instruction_text": text, "language": self.narrator.language} for text in texts]
        }

    def _is_built_in(self) -> bool:
        return super()._is_built_in() and type(self.narrator).__module__ == BaseInstructionGenerator.__module__


@BaseGenerator.register("gridtraj")
class GridGenerator(PointNavGenerator):
    """One episode, whatever the number asked for, whose steps are every pose of the start's grid."""

    def generate(self, env: BaseSimEnv, num_episodes: int) -> Iterator[Record]:
        check_choice("sampler for gridtraj:", self.starts.sampler, ["grid"])
        points, turns = (
            self._grid(env, self.starts),
            np.arange(self.starts.rotation_num) * math.tau / self.starts.rotation_num,
        )
        steps = pose_steps(points.repeat(len(turns), axis=0), np.tile(turns, len(points)))
        goal = {"goal_type": "position", **_posed(points[-1], turns[-1])}
        path = {"stats": {"num_steps": len(points) * len(turns)}, "trajectory": steps}
        yield self.named({"start_state": _posed(points[0], 0), "goals": [goal], "gt_path": path}, self.first_index)


def _posed(point: Any, yaw: float) -> Record:
    rotation = [0.0, 0.0, round(math.sin(yaw / 2), 6), round(math.cos(yaw / 2), 6)]
    return {"position": [round(float(value), 4) + 0.0 for value in point], "rotation": rotation}


def _goal_beside(env: BaseSimEnv, label: Record) -> Record | None:
    centre, box = label["position"], label.get("bounding_box")
    place: Point | None = env.standing_point(
        np.array([box["min"], box["max"]] if box else [centre, centre]), _BESIDE * (1 if box else 2)
    )
    if place is None:
        return None
    named = {"object_category": label["category"], "object_id": label["instance_id"], "object_position": list(centre)}
    return {"goal_type": "object", **named, **_posed(place, math.atan2(centre[1] - place[1], centre[0] - place[0]))}
