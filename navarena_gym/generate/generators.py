"""The generators. They draw what a task draws, and store it as NavArena's dictionaries."""

import functools
import math
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import lengths_along, to_z_up
from navarena_gym.core.processes import exit_with_the_parent, seed_global_generators
from navarena_gym.core.registry import Registered, Registry, import_users_code, users_sources
from navarena_gym.core.seeds import PortableRandom, stable_seed
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.parquet.episodes import record_of
from navarena_gym.datasets.parquet.reader import folder_name_of
from navarena_gym.envs.registration import TASK_IDS, task_of
from navarena_gym.envs.setup import resolve_protocol
from navarena_gym.generate.config import GeneratorConfig, PoseSettings, TaskSettings
from navarena_gym.generate.instruction_generators import BaseInstructionGenerator
from navarena_gym.generate.sim_env import BaseSimEnv, NavMeshEnv, walkable_of
from navarena_gym.generate.trajectories import pose_steps
from navarena_gym.sampling.constraints import POINT_GOALS
from navarena_gym.sampling.navarena_episodes import USUAL_ATTEMPTS, PoseGrid, Record, RecordSampler, pose_record
from navarena_gym.sampling.sampled import draw_episode
from navarena_gym.storage.settings_files import Keys, parse_settings
from navarena_gym.tasks.splat_tasks import ImageNavSplat, ObjectNavSplat, PointNavSplat
from navarena_gym.tasks.task import Task

_ADVICE = "Change trajectory_constraints, lower grid_spacing or robot_radius, or raise max_sampling_attempts."


class BaseGenerator(Registered):
    """Makes the episodes of one task. Register a subclass, and name it as the `task_type`.

    A subclass writes `sample_episode`. If its episodes depend on each other it writes `generate` instead, and then runs
    in one process. An episode is one of NavArena's dictionaries, with Z up.

    Args:
        config: The run's settings. A subclass may read keys of its own from `config.task_config`.

    Attributes:
        first_index: The number, in its split, of the first episode that `generate` makes.
        env_id: The id that runs its episodes, if there is one.
    """

    registry = Registry("generator")

    env_id: str | None = None

    def __init__(self, config: GeneratorConfig) -> None:
        self.config = config
        self.first_index = 0

    def sample_episode(self, env: BaseSimEnv) -> Record:
        """Draw one episode.

        Args:
            env: The environment, with its scene loaded. Draw from `env.rng`, which is seeded for this episode.

        Returns:
            A dictionary with at least `start_state` and `goals`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs sample_episode or generate")

    def generate(self, env: BaseSimEnv, num_episodes: int) -> Iterator[Record]:
        """Yield episodes, numbered from `first_index`.

        Args:
            env: The environment, with its scene loaded.
            num_episodes: How many to make.
        """
        for index in range(self.first_index, self.first_index + num_episodes):
            yield self._episode(env, index)

    def generate_parallel(
        self, env: BaseSimEnv, num_episodes: int, num_workers: int = 4, batch_size: int = 20
    ) -> Iterator[Record]:
        """Yield the same episodes as `generate`, in the same order, from several processes.

        Args:
            env: The environment, with its scene loaded. It is pickled for the workers.
            num_episodes: How many to make.
            num_workers: The number of processes.
            batch_size: The episodes that a worker makes at a time.
        """
        if num_workers <= 1 or not self.is_divisible:
            yield from self.generate(env, num_episodes)
            return
        indices = range(self.first_index, self.first_index + num_episodes)
        batches = [indices[first : first + batch_size] for first in range(0, num_episodes, batch_size)]
        pool = ProcessPoolExecutor(num_workers, multiprocessing.get_context("spawn"), _import_all, (users_sources(),))
        try:
            for episodes in pool.map(functools.partial(_make_batch, self, env), batches):
                yield from episodes
        finally:
            pool.shutdown(cancel_futures=True)

    @property
    def is_divisible(self) -> bool:
        """Whether each episode can be made on its own, and so by any worker."""
        return type(self).generate is BaseGenerator.generate

    @property
    def task(self) -> type[Task] | None:
        """The task that runs its episodes, if there is one."""
        return task_of(self.env_id) if self.env_id else None

    @property
    def notes(self) -> dict[str, Any]:
        """What to store about the episodes in `meta/info.json`."""
        return {}

    def seed(self, env: BaseSimEnv, index: int) -> None:
        """Seed `env.rng` for an episode, and also the global generators, for a subclass that draws from those.

        Args:
            env: The environment.
            index: The episode's number in its split.
        """
        key = (self.config.seed, self.config.scene_path, self.config.task_type, self.config.split, index)
        env.rng = PortableRandom(*key)
        seed_global_generators(stable_seed("global", *key))

    def named(self, record: Record, index: int) -> Record:
        """Return a copy of an episode that has its id, scene, task and split.

        Args:
            record: The episode.
            index: Its number in its split.
        """
        config = self.config
        place = {"scene_path": config.scene_path, "task_type": config.task_type, "split": config.split}
        return record | place | {"episode_id": f"{config.split}_{index:06d}"}

    def _episode(self, env: BaseSimEnv, index: int) -> Record:
        self.seed(env, index)
        return self.named(self.sample_episode(env), index)


def _import_all(sources: Sequence[str]) -> None:
    exit_with_the_parent()
    for source in sources:
        import_users_code(source)


def _make_batch(generator: BaseGenerator, env: BaseSimEnv, indices: range) -> list[Record]:
    generator.first_index = indices.start
    return list(generator.generate(env, len(indices)))


class TaskGenerator(BaseGenerator):
    """Stores what `sample_episode` gives, for the task whose id is the config's `task_type`.

    `self.config` has the name of the task's folder in that place, and the size of the task's body unless `env_config`
    sets another.
    """

    def __init__(self, config: GeneratorConfig) -> None:
        self.env_id, task = config.task_type, task_of(config.task_type)
        self._body = resolve_protocol(task, TASK_IDS[self.env_id], None).navmesh_body
        size = {"robot_height": self._body.height, "robot_radius": self._body.radius}
        super().__init__(replace(config, task_type=folder_name_of(task.name), env_config=size | config.env_config))
        known = Keys({"trajectory_constraints": Annotated[dict[str, bool], Keys({"require_gt_path": bool})]})
        routes = parse_settings(known, config.task_config, "task_config").get("trajectory_constraints", {})
        self._is_driven = routes.get("require_gt_path", True)

    @property
    def notes(self) -> dict[str, Any]:
        splits = task_of(str(self.env_id)).splits
        return {"vocabulary": splits.vocabulary, "category_ids": dict(splits.categories or {})}

    def sample_episode(self, env: BaseSimEnv) -> Record:
        task = task_of(str(self.env_id))
        if not isinstance(env, NavMeshEnv):
            raise SettingError(f"{task.name} draws its episodes on a navmesh, which {type(env).__name__} does not have")
        env.body = self._body._replace(height=env.body.height, radius=env.body.radius)
        episode = draw_episode(task.sample_episode, task.name, env.site, env.rng, "", self.config.scene_path)
        record, way = (
            record_of(episode),
            env.site.shortest_path(episode.start_position, episode.goals) if len(episode.goals) else None,
        )
        # The shortest way is no reference for an episode that has a route of its own, or several goals in turn.
        if way is not None and episode.reference_path is None and not episode.subgoals:
            goal, length = {"position": to_z_up(way[-1]).tolist()}, float(lengths_along(way)[-1])
            record["gt_path"] = _reference_path(env, record["start_state"], goal, length, self._is_driven)
        return record


@BaseGenerator.register("pointnav")
class PointNavGenerator(BaseGenerator):
    """Draws a start and a goal that are far enough apart, and plans the drive between them.

    For another kind of goal, a subclass needs only `sample_goals`.

    Args:
        config: The run's settings.

    Raises:
        SettingError: A value of `task_config` is wrong. An unknown key is an error too, except in a subclass.
    """

    env_id: str | None = "NavArena/PointNav-Splat-v0"
    _draw_goals = staticmethod(PointNavSplat.sample_goals)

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
        return self._draw_goals(self._sampler, walkable_of(env), env.rng)

    def sample_route(self, env: BaseSimEnv) -> tuple[Record, np.ndarray]:
        """Draw starts and goals until a pair meets the `trajectory_constraints`.

        Args:
            env: The environment. Draw from `env.rng`.

        Returns:
            The episode, with its nearest goal first, and the corners of the shortest way there.

        Raises:
            SettingError: No pair did within `max_sampling_attempts`.
        """
        route = self._sampler.route(walkable_of(env), env.rng, lambda: self.sample_goals(env), _ADVICE)
        episode, path = route.details
        ends = episode["start_state"], episode["goals"][0]
        reference = _reference_path(env, *ends, route.distance, self.routes.require_gt_path)
        return episode | {"gt_path": reference}, to_z_up(path)

    @property
    def _sampler(self) -> RecordSampler:
        shortest, longest = self.routes.min_geodesic_distance, self.routes.max_geodesic_distance
        return RecordSampler(
            starts=self._grid(self.starts),
            ends=self._grid(self.ends),
            constraints=replace(POINT_GOALS, min_distance=shortest, max_distance=longest),
            attempts=int(self.config.env_config.get("max_sampling_attempts") or USUAL_ATTEMPTS),
            categories=tuple(self._settings.object_categories),
        )

    def _is_built_in(self) -> bool:
        return type(self).__module__ == __name__

    def _grid(self, settings: PoseSettings) -> PoseGrid | None:
        grid = PoseGrid(settings.grid_spacing, settings.rotation_num, settings.max_start_points, self.config.seed)
        return grid if settings.sampler == "grid" else None


@BaseGenerator.register("imagenav")
class ImageNavGenerator(PointNavGenerator):
    """Its goal is a pose, from which a picture is taken as the episode is written."""

    env_id = "NavArena/ImageNav-Splat-v0"
    _draw_goals = staticmethod(ImageNavSplat.sample_goals)


@BaseGenerator.register("objectnav")
class ObjectNavGenerator(PointNavGenerator):
    """Its goals are the poses in which the robot stands beside each object of one category, facing it."""

    env_id = "NavArena/ObjectNav-Splat-v0"
    _draw_goals = staticmethod(ObjectNavSplat.sample_goals)


@BaseGenerator.register("vln")
class VLNGenerator(PointNavGenerator):
    """Adds instructions. Its goal is a pose, or an object if the `instruction_type` needs one."""

    env_id = "NavArena/VLN-Splat-v0"

    def __init__(self, config: GeneratorConfig) -> None:
        settings = config.task_config
        strategy = settings.get("instruction_type") or settings.get("instruction_strategy") or "path_based"
        self._writer = BaseInstructionGenerator.init(str(strategy), config)
        if self._writer.needs_object:
            self._draw_goals = ObjectNavSplat.sample_goals
        super().__init__(config)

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

    env_id = None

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


def make_generator(config: GeneratorConfig) -> BaseGenerator:
    """Return the generator that the `task_type` of `config` names: a registered one, or that of a task's id."""
    names = BaseGenerator.registry.names()
    check_choice("task", config.task_type, [*names, *TASK_IDS])
    return BaseGenerator.init(config.task_type, config) if config.task_type in names else TaskGenerator(config)


def _reference_path(env: BaseSimEnv, start: Record, goal: Record, length: float, is_driven: bool) -> Record:
    stats = {"geodesic_distance": length, "euclidean_distance": math.dist(start["position"], goal["position"])}
    if not is_driven:
        return {"stats": stats}
    yaws = (2 * math.atan2(*pose["rotation"][2:]) if "rotation" in pose else None for pose in (start, goal))
    steps: Any = env.plan_full_trajectory(start["position"], goal["position"], *yaws)  # type: ignore[arg-type]
    speeds = np.asarray(steps["linear_velocity"])
    stats |= {"num_steps": len(speeds), "total_time": float(steps["timestamp"][-1])}
    stats |= {"avg_speed": float(speeds.mean()), "max_speed": float(speeds.max())}
    return {"stats": stats, "trajectory": steps}
