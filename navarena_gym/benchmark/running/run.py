"""What a run consists of: its settings, its agent and environment, and its episodes in order."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from navarena_gym.benchmark.agents.spec import AgentSettings, Entrant, brief_of
from navarena_gym.benchmark.loop import EpisodeRunner
from navarena_gym.benchmark.results.scoring import Scorer
from navarena_gym.benchmark.running.provenance import describe_checkpoint, describe_environment
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_count
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.locating import user_path
from navarena_gym.envs.episode_source import PATH_ARGUMENTS
from navarena_gym.envs.making import make_unwrapped

_ENDLESS_EPISODES_A_SCENE = 10
_USUAL_BATCH = 8


@dataclass(frozen=True)
class RunSettings(AgentSettings):
    num_episodes: int | None = None
    episode_ids: Sequence[Any] = ()  # Each an id, or a (scene_id, episode_id) key.
    shard: tuple[int, int] = (0, 1)
    packs: Sequence[str] = ()
    metrics: Sequence[str] = ()


class Run:
    """An agent and an environment, made and checked before anything is written."""

    def __init__(self, settings: RunSettings, every_sensor: bool = False) -> None:
        """With `every_sensor`, RGB and depth are drawn even if the agent needs none."""
        for source in settings.imports:
            import_users_code(source)
        self.scorer = Scorer(settings.packs, settings.metrics)  # Before the agent, which may take minutes to load.
        self.settings, entrant = settings, Entrant(settings)
        if not entrant.env_id:
            raise SettingError(f"Pass --env: {settings.agent_class} does not say which environment it is for")
        self._needs, self._track, self._env_args = entrant.needs, entrant.track, entrant.env_args
        agent, sensors = entrant.agent, entrant.sensors
        if every_sensor and sensors is not None:
            sensors = list(dict.fromkeys([*Protocol.sensors, *sensors]))
        self.batch_size = 1
        if hasattr(agent, "act_batch") and not every_sensor:
            self.batch_size = settings.batch_size or getattr(agent, "batch_size", _USUAL_BATCH)
            check_count("the batch size", self.batch_size)
        arguments = {"sensors": sensors, **self._env_args}
        self._envs = [make_unwrapped(entrant.env_id, **arguments) for _ in range(self.batch_size)]
        self.env = env = self._envs[0]
        self._warnings = entrant.prepare(brief_of(env))
        self.runner = EpisodeRunner(self._envs, agent, self._track, settings.seed)
        self._entrant: Entrant | None = entrant
        self._chosen = list(dict.fromkeys(map(self._find, settings.episode_ids)))
        if settings.num_episodes is not None:
            check_count("the number of episodes", settings.num_episodes)
        elif env.episodes.endless and not self._chosen:
            raise SettingError(f"Split {env.episodes.info.split!r} has no end: pass --num-episodes")
        available = len(self._chosen or env.episodes)
        self._total = min(settings.num_episodes or available, available)
        index, count = settings.shard
        self._share = range(self._total * index // count, self._total * (index + 1) // count)
        self.episode_count = len(self._share)

    def episodes(self) -> Iterator[Episode]:
        """This shard's part of the split's first episodes, those of one scene together."""
        split, share = self.env.episodes, self._share
        if split.endless and not self._chosen:  # Its first thousand would all be in eight houses.
            places = (divmod(number, _ENDLESS_EPISODES_A_SCENE) for number in share)
            return (split.episodes_in(scene)[nth] for scene, nth in places)
        first: Iterable[Episode] = itertools.islice(self._chosen or split, self._total)
        if self._chosen or not split.grouped_by_scene:
            first = sorted(first, key=lambda episode: episode.scene_id)
        return itertools.islice(first, share.start, share.stop)

    def describe(self) -> dict[str, Any]:
        settings, split = self.settings, self.env.episodes
        agent = settings.agent_class
        paths = {
            name: str(user_path(os.path.expandvars(path) if name == "camera_config" else path))
            for name in PATH_ARGUMENTS
            if (path := self._env_args.get(name))
        }
        return {
            **describe_environment(self.env),
            "env_args": self._env_args | paths,
            "agent": agent if isinstance(agent, str) else f"{agent.__module__}:{agent.__qualname__}",
            "agent_args": settings.agent_args,
            **describe_checkpoint(settings.ckpt_path and os.fspath(settings.ckpt_path), self._needs.ckpt_file),
            "track": self._track,
            "seed": settings.seed,
            "packs": settings.packs,
            "extra_metrics": settings.metrics,
            "warnings": self._warnings,
            "episode_ids": [episode.episode_id for episode in self._chosen] or None,
            "split_episodes": None if split.endless else len(split),
            "run_episodes": self._total,
            "partial": self._total < len(split) or self._env_args.get("scenes") is not None,
            "shard": settings.shard,
        }

    def release(self) -> None:
        """Let go of the agent and the scenes. The episodes can still be listed, and `env` reset."""
        if self._entrant:
            self._entrant.close()
            self._entrant = None
            del self.runner
        for env in self._envs:
            env.close()

    def _find(self, wanted: Any) -> Episode:
        scene_id, episode_id = wanted if isinstance(wanted, tuple | list) else (None, wanted)
        return self.env.episodes.find(episode_id, scene_id)
