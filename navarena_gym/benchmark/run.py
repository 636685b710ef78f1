"""What a run consists of: its settings, its agent and environment, and its episodes in order."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from navarena_gym.benchmark.agent import TRACKS, AgentConfig, AgentNeeds, EnvironmentBrief
from navarena_gym.benchmark.agent_loading import make_agent
from navarena_gym.benchmark.loop import EpisodeRunner
from navarena_gym.benchmark.provenance import describe_checkpoint, describe_environment
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.locating import user_path
from navarena_gym.envs.episode_source import PATH_ARGUMENTS, SOURCE_ARGUMENTS
from navarena_gym.envs.making import make_unwrapped

_ENDLESS_EPISODES_A_SCENE = 10
_USUAL_BATCH = 8


@dataclass(frozen=True)
class RunSettings:
    env: str | None
    agent_class: str | type
    env_args: Mapping[str, Any] = field(default_factory=dict)
    agent_args: Mapping[str, Any] = field(default_factory=dict)
    ckpt_path: str | None = None
    trust_checkpoint: bool = False
    track: str | None = None
    seed: int = 0
    num_episodes: int | None = None
    episode_ids: Sequence[Any] = ()  # Each an id, or a (scene_id, episode_id) key.
    shard: tuple[int, int] = (0, 1)
    batch_size: int | None = None
    imports: Sequence[str] = ()
    packs: Sequence[str] = ()
    metrics: Sequence[str] = ()


class Run:
    """An agent and an environment, made and checked before anything is written."""

    def __init__(self, settings: RunSettings, every_sensor: bool = False) -> None:
        """With `every_sensor`, RGB and depth are drawn even if the agent needs none."""
        check_choice("track", settings.track or "onboard", TRACKS)
        self.settings = settings
        for source in settings.imports:
            import_users_code(source)
        config = AgentConfig(settings.agent_args, track=settings.track or "onboard", ckpt_path=settings.ckpt_path)
        config["trust_checkpoint"] = settings.trust_checkpoint
        agent = make_agent(settings.agent_class, config)
        self._needs = needs = getattr(agent, "needs", AgentNeeds())
        self._track, env_id = settings.track or needs.track, settings.env or needs.env
        if needs.track == "full" and self._track != "full":
            raise SettingError(f"{settings.agent_class} needs the full track here: pass --track full")
        if not env_id:
            raise SettingError(f"Pass --env: {settings.agent_class} does not say which environment it is for")

        self._env_args = _merged(needs.env_args, settings.env_args)
        sensors = getattr(agent, "sensors", None)
        if every_sensor and sensors is not None:
            sensors = list(dict.fromkeys([*Protocol.sensors, *sensors]))
        self.batch_size = 1
        if hasattr(agent, "act_batch") and not every_sensor:
            self.batch_size = settings.batch_size or getattr(agent, "batch_size", _USUAL_BATCH)
            check_count("the batch size", self.batch_size)
        envs = [make_unwrapped(env_id, **{"sensors": sensors, **self._env_args}) for _ in range(self.batch_size)]
        self.env = env = envs[0]
        brief = EnvironmentBrief(env.observation_space, env.action_space, env.protocol, env.episodes.info)
        self._warnings = (agent.prepare(brief) if hasattr(agent, "prepare") else None) or []
        self.runner = EpisodeRunner(envs, agent, self._track, settings.seed)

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
        paths = {name: str(user_path(path)) for name in PATH_ARGUMENTS if (path := self._env_args.get(name))}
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

    def _find(self, wanted: Any) -> Episode:
        scene_id, episode_id = wanted if isinstance(wanted, tuple | list) else (None, wanted)
        return self.env.episodes.find(episode_id, scene_id)


def _merged(agents: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """If the user names other episodes, what the agent says about where its own came from no longer applies."""
    stale: Iterable[str] = ()
    if users.keys() & {"dataset", "dataset_path", "scene"}:
        stale = set(SOURCE_ARGUMENTS) - ({"data_root"} if "scene" not in users else set())
    elif users.get("split") not in (None, agents.get("split")):
        stale = ("scenes", "num_houses", "dataset_path")
    return {**{name: value for name, value in agents.items() if name not in stale}, **users}
