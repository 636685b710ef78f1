"""The class that a task's generator extends."""

import functools
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from navarena_gym.core.processes import exit_with_the_parent, seed_global_generators
from navarena_gym.core.registry import Registered, Registry, import_users_code, users_sources
from navarena_gym.core.seeds import PortableRandom, stable_seed
from navarena_gym.sampling.generator.config import GeneratorConfig
from navarena_gym.sampling.generator.sim_env import BaseSimEnv

Record = dict[str, Any]


class BaseGenerator(Registered):
    """A subclass writes `sample_episode`. If its episodes depend on each other it writes `generate`, for one worker."""

    registry = Registry("generator")

    def __init__(self, config: GeneratorConfig) -> None:
        self.config = config
        self.first_index = 0  # Of the next episode in its split.

    def sample_episode(self, env: BaseSimEnv) -> Record:
        """At least `start_state` and `goals`. Draw from `env.rng`."""
        raise NotImplementedError(f"{type(self).__name__} needs sample_episode or generate")

    def generate(self, env: BaseSimEnv, num_episodes: int) -> Iterator[Record]:
        for index in range(self.first_index, self.first_index + num_episodes):
            yield self._episode(env, index)

    def generate_parallel(
        self, env: BaseSimEnv, num_episodes: int, num_workers: int = 4, batch_size: int = 20
    ) -> Iterator[Record]:
        """The same episodes as `generate`, in the same order."""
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
        return type(self).generate is BaseGenerator.generate

    def seed(self, env: BaseSimEnv, index: int) -> None:
        """Also the global generators, for a subclass that draws from those."""
        key = (self.config.seed, self.config.scene_path, self.config.task_type, self.config.split, index)
        env.rng = PortableRandom(*key)
        seed_global_generators(stable_seed("global", *key))

    def named(self, record: Record, index: int) -> Record:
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
