"""What a run consists of: its settings, its agent and environment, and its episodes in order."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from navarena_gym.benchmark.agents.briefs import environment_brief
from navarena_gym.benchmark.agents.driver import AgentDriver
from navarena_gym.benchmark.agents.guards import TimeLimit, exit_is_an_error
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.benchmark.batching import run_in_batches
from navarena_gym.benchmark.loop import EpisodeRunner
from navarena_gym.benchmark.results.hashes import checkpoint_digest, code_digest
from navarena_gym.benchmark.results.records import Record
from navarena_gym.benchmark.results.scoring import Scorer
from navarena_gym.benchmark.results.settings import describe_setting, qualified_name
from navarena_gym.benchmark.running.provenance import describe_environment
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_count, check_number
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.locating import user_path
from navarena_gym.envs.episode_source import PATH_ARGUMENTS
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.metrics.metric import Metric

_ENDLESS_EPISODES_A_SCENE = 10
_DEFAULT_BATCH_SIZE = 8
_LONGEST_TIMEOUT = 1e7  # Seconds. The system's timers overflow not far above this.


@dataclass(frozen=True)
class RunSettings(AgentSettings):
    """What to run: the `AgentSettings`, and which episodes and metrics.

    Args:
        num_episodes: Run only this many, from the start of the split.
        episode_ids: Run only these. Each is an id, or a (scene_id, episode_id) key.
        shard: Which part of the episodes to run, and of how many parts. Part N of N is part 0.
        packs: Metric packs, as modules or `.py` files.
        metrics: More metrics, as functions of a trajectory or by name.
        agent_timeout: The seconds that one call to the agent may take before its episode fails.
    """

    num_episodes: int | None = None
    episode_ids: Sequence[Any] = ()
    shard: tuple[int, int] = (0, 1)
    packs: Sequence[str] = ()
    metrics: Sequence[str | Metric] = ()
    agent_timeout: float | None = None


class Finished(NamedTuple):
    """An episode that has ended.

    Args:
        record: Its record.
        seconds: The time spent in the `simulator` and in the `policy` since the episode before it ended.
    """

    record: Record
    seconds: dict[str, float]


class Run:
    """An agent and an environment, made and checked before anything is written.

    Args:
        settings: What to run.
        stored_protocol: The protocol that an earlier part of this run had. It takes the place of a named one, whose
            values a later release may have corrected.
        image_format: For `navarena collect`, the format of RGB frames. RGB and depth are then drawn even if the agent
            needs neither, and episodes are played one at a time.
        in_worker: Whether this process may be ended to get rid of a stuck agent.

    Attributes:
        env: The environment, or that of the first slot of a batch.
        episode_count: How many episodes this shard has.
    """

    @exit_is_an_error()
    def __init__(
        self,
        settings: RunSettings,
        stored_protocol: Protocol | None = None,
        image_format: str | None = None,
        in_worker: bool = False,
    ) -> None:
        settings = settings.with_agent_class()
        self.settings, self.stored_protocol, self.image_format = settings, stored_protocol, image_format
        self._imported = [import_users_code(source) for source in settings.imports]
        self._time_limit = None
        if settings.agent_timeout is not None:
            check_number("agent_timeout", settings.agent_timeout, below=_LONGEST_TIMEOUT)
            self._time_limit = TimeLimit(settings.agent_timeout, exit_if_stuck=in_worker)
        self.scorer = Scorer(settings.packs, settings.metrics)  # Before the agent, which may take minutes to load.

        loaded = LoadedAgent(settings)
        self._loaded: LoadedAgent | None = loaded
        self._agent_source, self._ckpt_file = loaded.source, loaded.needs.ckpt_file
        self._extra_files = loaded.needs.extra_files
        self._track, self._env_args = loaded.track, loaded.env_args
        self._make_environments(loaded)
        self._warnings = loaded.prepare(environment_brief(self.env))
        self._runners = [self._runner_for(env, slot) for slot, env in enumerate(self._envs)]
        self._choose_episodes()

    @property
    def runner(self) -> EpisodeRunner:
        """What plays single episodes in `env`."""
        return self._runners[0]

    def episodes(self) -> Iterator[Episode]:
        """Yield this shard's part of the split's first episodes, with those of one scene together."""
        split, share = self.env.episodes, self._share
        if split.endless and not self._chosen:  # Its first thousand would all be in eight houses.
            places = (divmod(number, _ENDLESS_EPISODES_A_SCENE) for number in share)
            return (split.episodes_in(scene)[nth] for scene, nth in places)
        if split.grouped_by_scene and not self._chosen:  # By index, so that no other shard's scenes are loaded.
            return (split[number] for number in share)
        first = sorted(itertools.islice(self._chosen or split, self._total), key=lambda episode: episode.scene_id)
        return itertools.islice(first, share.start, share.stop)

    def play(self, episodes: Iterable[Episode], wrapped: gymnasium.Env[Any, Any] | None = None) -> Iterator[Finished]:
        """Play episodes in this process, and yield each as it ends.

        Args:
            episodes: The episodes to play.
            wrapped: A wrapper around `env` to step in its place, one episode at a time.
        """
        runners = self._runners if wrapped is None else [self._runner_for(wrapped, 0)]
        records = run_in_batches(runners, episodes) if len(runners) > 1 else runners[0].run_all(episodes)
        while True:
            start, policy_before = time.perf_counter(), sum(runner.driver.seconds for runner in runners)
            if (record := next(records, None)) is None:
                return
            policy = sum(runner.driver.seconds for runner in runners) - policy_before
            yield Finished(record, {"simulator": time.perf_counter() - start - policy, "policy": policy})

    def describe(self) -> dict[str, Any]:
        """Return the `run` of `results.json`, as plain values and with its secrets still in it."""
        settings, split = self.settings, self.env.episodes
        paths = {
            name: str(user_path(os.path.expandvars(path) if name == "camera_config" else path))
            for name in PATH_ARGUMENTS
            if (path := self._env_args.get(name))
        }
        checkpoint = self._ckpt_file or (settings.ckpt_path and Path(settings.ckpt_path).expanduser())
        description = {
            **describe_environment(self.env),
            "env_args": self._env_args | paths,
            "agent": qualified_name(settings.agent_class),
            "agent_args": settings.agent_args,
            "agent_sha256": code_digest([self._agent_source]),
            "imports": settings.imports,
            "extensions_sha256": code_digest([*self._imported, type(self.env.task), *self._sensor_sources()]),
            "metrics_sha256": self.scorer.digest,
            "ckpt_path": settings.ckpt_path,
            "ckpt_sha256": checkpoint_digest(Path(checkpoint), self._extra_files) if checkpoint else None,
            "track": self._track,
            "seed": settings.seed,
            "packs": settings.packs,
            "extra_metrics": list(map(qualified_name, settings.metrics)),
            "image_format": self.image_format,
            "warnings": self._warnings,
            "episode_ids": [episode.episode_id for episode in self._chosen] or None,
            "split_episodes": None if split.endless else len(split),
            "run_episodes": self._total,
            "partial": self._total < len(split) or self._env_args.get("scenes") is not None,
            "shard": self._shard,
            "shard_as_given": settings.shard,
        }
        return describe_setting(description)

    def release(self) -> None:
        """Let go of the agent and the scenes. The episodes can still be listed, and `env` can still be reset."""
        loaded, self._loaded, self._runners = self._loaded, None, []
        if loaded:
            loaded.close()
        for env in self._envs:
            env.close()

    def _make_environments(self, loaded: LoadedAgent) -> None:
        if not loaded.env_id:
            raise SettingError(f"Pass --env: {self.settings.agent_class} does not say which environment it is for")
        sensors = loaded.sensors
        if self.image_format and sensors is not None:
            sensors = list(dict.fromkeys([*Protocol.sensors, *sensors]))
        # The loop reads `info["metrics"]`, which a numeric `info` lacks.
        arguments = loaded.environment_arguments(sensors, self.stored_protocol)
        arguments["numeric_info"] = False
        self.batch_size = 1
        if hasattr(loaded.agent, "act_batch") and not self.image_format:
            self.batch_size = self.settings.batch_size or getattr(loaded.agent, "batch_size", _DEFAULT_BATCH_SIZE)
            check_count("the batch size", self.batch_size)
        self._envs = [make_unwrapped(loaded.env_id, **arguments) for _ in range(self.batch_size)]
        self.env, self._sensors = self._envs[0], arguments.get("sensors") or ()

    def _sensor_sources(self) -> Iterator[Any]:
        """Yield the class or the module of each of the user's own sensors that the arguments name."""
        for sensor in self._sensors:
            if isinstance(sensor, type):
                yield sensor
            elif ":" in sensor:
                yield import_users_code(sensor.rpartition(":")[0])

    def _runner_for(self, env: gymnasium.Env[Any, Any], slot: int) -> EpisodeRunner:
        assert self._loaded
        driver = AgentDriver(self._loaded.agent, self._time_limit, slot)
        return EpisodeRunner(env, driver, self._track, self.settings.seed)

    def _choose_episodes(self) -> None:
        settings, split = self.settings, self.env.episodes
        self._chosen = list(dict.fromkeys(map(self._find, settings.episode_ids)))
        if settings.num_episodes is not None:
            check_count("the number of episodes", settings.num_episodes)
        elif split.endless and not self._chosen:
            raise SettingError(f"Split {split.info.split!r} has no end: pass --num-episodes")
        available = len(self._chosen or split)
        self._total = min(settings.num_episodes or available, available)
        index, count = self._shard = settings.shard[0] % settings.shard[1], settings.shard[1]
        self._share = range(self._total * index // count, self._total * (index + 1) // count)
        self.episode_count = len(self._share)

    def _find(self, wanted: Any) -> Episode:
        scene_id, episode_id = wanted if isinstance(wanted, tuple | list) else (None, wanted)
        return self.env.episodes.find(episode_id, scene_id)
