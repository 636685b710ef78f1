"""Runs an agent over a split, and writes the run's folder."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.agent import TRACKS, AgentConfig
from navarena_gym.benchmark.agent_loading import load_agent_class
from navarena_gym.benchmark.demonstrations import FrameWriter
from navarena_gym.benchmark.loop import EpisodeRunner
from navarena_gym.benchmark.provenance import describe_checkpoint, describe_environment
from navarena_gym.benchmark.records import FORMAT_VERSION, Record
from navarena_gym.benchmark.summary import Summary
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.core.storage import atomic_write
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.making import make_unwrapped


@dataclass(frozen=True)
class RunSettings:
    env: str
    agent_class: str
    env_args: Mapping[str, Any] = field(default_factory=dict)
    agent_args: Mapping[str, Any] = field(default_factory=dict)
    ckpt_path: str | None = None
    track: str = "onboard"
    seed: int = 0
    num_episodes: int | None = None


class Run:
    """An agent and an environment, made and checked before anything is written."""

    def __init__(self, settings: RunSettings, every_sensor: bool = False) -> None:
        """With `every_sensor`, the protocol's pictures are drawn even if the agent needs none."""
        check_choice("track", settings.track, TRACKS)
        self.settings = settings
        config = AgentConfig(settings.agent_args, track=settings.track, ckpt_path=settings.ckpt_path)
        agent = load_agent_class(settings.agent_class)(config)
        sensors = None if every_sensor else getattr(agent, "sensors", None)
        self.env = make_unwrapped(settings.env, **{"sensors": sensors, **settings.env_args})
        self.runner = EpisodeRunner(self.env, agent, settings.track, settings.seed)
        if settings.num_episodes is not None:
            check_count("the number of episodes", settings.num_episodes)
        elif self.env.episodes.endless:
            raise SettingError(f"Split {self.env.episodes.info.split!r} has no end: pass --num-episodes")
        self.episode_count = min(settings.num_episodes or len(self.env.episodes), len(self.env.episodes))

    def episodes(self) -> Iterator[Episode]:
        """The split's first episodes, those of one scene together."""
        first = itertools.islice(self.env.episodes, self.episode_count)
        return (
            first if self.env.episodes.grouped_by_scene else iter(sorted(first, key=lambda episode: episode.scene_id))
        )

    def describe(self) -> dict[str, Any]:
        settings, split = self.settings, self.env.episodes
        return {
            **describe_environment(self.env),
            "env_args": settings.env_args,
            "agent": settings.agent_class,
            "agent_args": settings.agent_args,
            **describe_checkpoint(settings.ckpt_path),
            "track": settings.track,
            "seed": settings.seed,
            "split_episodes": None if split.endless else len(split),
            "partial": self.episode_count < len(split) or settings.env_args.get("scenes") is not None,
        }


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
        "run": {**run.describe(), "navmeshes": navmeshes},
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
