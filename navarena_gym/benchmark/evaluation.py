"""Runs an agent over a split, and writes the run's folder."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.agent import TRACKS, AgentConfig, AgentNeeds, EnvironmentBrief
from navarena_gym.benchmark.agent_loading import make_agent
from navarena_gym.benchmark.demonstrations import FrameWriter
from navarena_gym.benchmark.loop import EpisodeRunner
from navarena_gym.benchmark.provenance import describe_checkpoint, describe_environment
from navarena_gym.benchmark.records import FORMAT_VERSION, Record
from navarena_gym.benchmark.summary import Summary
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.core.storage import atomic_write
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS
from navarena_gym.envs.making import make_unwrapped

_ENDLESS_EPISODES_A_SCENE = 10


@dataclass(frozen=True)
class RunSettings:
    env: str | None
    agent_class: str
    env_args: Mapping[str, Any] = field(default_factory=dict)
    agent_args: Mapping[str, Any] = field(default_factory=dict)
    ckpt_path: str | None = None
    trust_checkpoint: bool = False
    track: str | None = None
    seed: int = 0
    num_episodes: int | None = None


class Run:
    """An agent and an environment, made and checked before anything is written."""

    def __init__(self, settings: RunSettings, every_sensor: bool = False) -> None:
        """With `every_sensor`, RGB and depth are drawn even if the agent needs none."""
        check_choice("track", settings.track or "onboard", TRACKS)
        self.settings = settings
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
        self.env = env = make_unwrapped(env_id, **{"sensors": sensors, **self._env_args})
        brief = EnvironmentBrief(env.observation_space, env.action_space, env.protocol, env.episodes.info)
        self._warnings = (agent.prepare(brief) if hasattr(agent, "prepare") else None) or []
        self.runner = EpisodeRunner(env, agent, self._track, settings.seed)
        if settings.num_episodes is not None:
            check_count("the number of episodes", settings.num_episodes)
        elif self.env.episodes.endless:
            raise SettingError(f"Split {self.env.episodes.info.split!r} has no end: pass --num-episodes")
        self.episode_count = min(settings.num_episodes or len(self.env.episodes), len(self.env.episodes))

    def episodes(self) -> Iterator[Episode]:
        """The split's first episodes, those of one scene together."""
        split = self.env.episodes
        if split.endless:  # Its first thousand would all be in eight houses.
            places = (divmod(number, _ENDLESS_EPISODES_A_SCENE) for number in range(self.episode_count))
            return (split.episodes_in(scene)[nth] for scene, nth in places)
        first = itertools.islice(self.env.episodes, self.episode_count)
        return (
            first if self.env.episodes.grouped_by_scene else iter(sorted(first, key=lambda episode: episode.scene_id))
        )

    def describe(self) -> dict[str, Any]:
        settings, split = self.settings, self.env.episodes
        return {
            **describe_environment(self.env),
            "env_args": self._env_args,
            "agent": settings.agent_class,
            "agent_args": settings.agent_args,
            **describe_checkpoint(settings.ckpt_path, self._needs.ckpt_file),
            "track": self._track,
            "warnings": self._warnings,
            "seed": settings.seed,
            "split_episodes": None if split.endless else len(split),
            "partial": self.episode_count < len(split) or self._env_args.get("scenes") is not None,
        }


def _merged(agents: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """If the user names other episodes, what the agent says about where its own came from no longer applies."""
    if users.keys() & {"dataset", "dataset_path", "scene"}:
        stale: Iterable[str] = set(SOURCE_ARGUMENTS) - ({"data_root"} if "scene" not in users else set())
    else:
        stale = (
            ("scenes", "num_houses", "dataset_path") if users.get("split") not in (None, agents.get("split")) else ()
        )
    return {**{name: value for name, value in agents.items() if name not in stale}, **users}


def evaluate(
    run: Run,
    output_dir: Path,
    on_record: Callable[[Record], None] = lambda record: None,
    frames: FrameWriter | None = None,
) -> dict[str, Any]:
    """Write `episodes.jsonl` as episodes end, then `results.json`, whose content is returned."""
    records_path, results_path = output_dir / "episodes.jsonl", output_dir / "results.json"
    if any(path.exists() and path.stat().st_size for path in (records_path, results_path)):
        raise SettingError(f"{output_dir} already holds a run. Choose another output folder, or delete that one.")
    try:
        to_json(description := run.describe())
    except ValueError as error:
        raise SettingError(f"A setting is infinite or NaN, which results.json cannot hold: {run.settings}") from error
    output_dir.mkdir(parents=True, exist_ok=True)
    summary, navmeshes = Summary(), {}
    with records_path.open("w", encoding="utf-8") as file:
        for episode in run.episodes():
            record = run.runner.run(episode, frames.add_step if frames else None)
            if frames:
                record |= frames.finish_episode()
            print(to_json(record), file=file, flush=True)
            summary.add(record)
            navmeshes[episode.scene_id] = {"source": run.env.navmesh.name, "sha256": run.env.navmesh.digest}
            on_record(record)
    results = {
        "format_version": FORMAT_VERSION,
        "run": {**description, "navmeshes": navmeshes},
        **summary.as_json(),
        "seconds": run.runner.seconds,
    }
    with atomic_write(results_path) as results_file:
        results_file.write(to_json(results, indent=2).encode() + b"\n")
    return results


def to_json(content: Any, indent: int | None = None) -> str:
    """Strict JSON in which Hindi stays readable. Half a surrogate pair, which UTF-8 cannot hold, stays escaped."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, default=str, indent=indent)
    return text.encode(errors="backslashreplace").decode()
