"""The class that a task's generator extends."""

import functools
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from navarena_gym.core.processes import exit_with_the_parent, seed_global_generators
from navarena_gym.core.registry import Registered, Registry, import_users_code, users_sources
from navarena_gym.core.seeds import PortableRandom, stable_seed
from navarena_gym.envs.registration import task_of
from navarena_gym.generate.config import GeneratorConfig
from navarena_gym.generate.sim_env import BaseSimEnv
from navarena_gym.sampling.navarena_episodes import Record
from navarena_gym.tasks.task import Task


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
