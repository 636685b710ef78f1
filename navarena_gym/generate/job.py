"""Generates a split into a data folder, and goes on after a kill."""

import dataclasses
import itertools
import json
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_count
from navarena_gym.datasets.parquet.writer import ParquetDatasetWriter
from navarena_gym.generate.outputs import GoalPhotographer
from navarena_gym.sampling.generator.base import BaseGenerator, Record
from navarena_gym.sampling.generator.config import GeneratorConfig
from navarena_gym.sampling.generator.sim_env import ROBOT, BaseSimEnv, NavMeshEnv
from navarena_gym.scenes.meshes.sources import inside
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import read_json, write_json

CHECKPOINT_VERSION = 1
_LEAST_SECONDS_BETWEEN_SAVES = 5  # Saving rewrites the open chunk, which would soon cost more than generating.


@dataclass(frozen=True)
class Writing:
    """None of this changes an episode."""

    num_workers: int = 1
    batch_size: int = 20
    chunk_size: int = 1000
    checkpoint_interval: int = 50
    resume: bool = False
    append: bool = False

    def __post_init__(self) -> None:
        for name in ("num_workers", "batch_size", "chunk_size", "checkpoint_interval"):
            check_count(name, getattr(self, name))


class Job:
    """Everything is checked before anything is written."""

    def __init__(
        self, config: GeneratorConfig, find_scene: Callable[[str], Scene], root: Path, writing: Writing
    ) -> None:
        self.config, self._writing = config, writing
        self.generator, self.env = (
            BaseGenerator.init(config.task_type, config),
            BaseSimEnv.init(config.env_type, config),
        )
        if isinstance(self.env, NavMeshEnv):
            self.env.find_scene = find_scene
        self.env.load_scene(config.scene_path)
        try:
            inside(root, config.scene_path)
        except ValueError:
            raise SettingError(f"scene_path must lie inside the dataset, unlike {config.scene_path!r}") from None
        dataset = root / "datasets" / config.dataset_name
        self._writer = ParquetDatasetWriter(dataset, config.scene_path, config.task_type, writing.chunk_size)
        self.folder = self._writer.folder
        self._digest = self.env.scene.content_digest() if isinstance(self.env, NavMeshEnv) else None
        if self._writer.scene_description().get("scene_digest") not in (None, self._digest):
            raise SettingError(
                f"{self.folder.parent} is for another scene of this name, or for this one before it was changed: "
                "pass another --dataset-name"
            )
        self._checkpoint = self.folder / f".{config.split}_checkpoint.json"
        self._settings = json.loads(json.dumps(dataclasses.asdict(config), default=str))
        numbers = [name.rpartition("_")[2] for name in self._writer.episode_ids(config.split)]
        self._next = max((int(number) + 1 for number in numbers if number.isdecimal()), default=len(numbers))
        self._first = self._first_index(len(numbers))
        self.remaining = max(0, self._first + config.num_episodes - self._next)

    def run(self, on_episode: Callable[[], None] = lambda: None) -> int:
        """Returns how many episodes were added."""
        photographer, saved_at, unsaved, count = GoalPhotographer(self.env, self.folder), time.monotonic(), 0, 0
        try:
            for count, record in enumerate(self._episodes(), start=1):
                with while_reading(Path(type(self.generator).__name__), f"episode {count}"):
                    record = photographer.with_picture(self.generator.named(record, self._next + count - 1))
                    if count == 1:
                        self._begin()
                    self._writer.add(record)
                unsaved += 1
                is_due = time.monotonic() - saved_at >= _LEAST_SECONDS_BETWEEN_SAVES
                if unsaved >= self._writing.checkpoint_interval and is_due:
                    self._writer.flush()
                    saved_at, unsaved = time.monotonic(), 0
                on_episode()
        finally:
            self._writer.flush()
        if count or self._checkpoint.exists():
            self._writer.note_run({"first_index": self._first, **self._settings})
        self._checkpoint.unlink(missing_ok=True)
        return count

    def _begin(self) -> None:
        state = {"format_version": CHECKPOINT_VERSION, "first_index": self._first, "settings": self._settings}
        write_json(self._checkpoint, state)
        area, objects = self.env.get_scene_info().get("navigable_area"), self.env.get_objects()
        categories = sorted({one["category"] for one in objects}) if self.config.task_type == "objectnav" else []
        description = {"navigable_area": area, "num_objects": len(objects), "scene_digest": self._digest}
        self._writer.describe_scene(description, categories)

    def _episodes(self) -> Iterator[Record]:
        generator, writing = self.generator, self._writing
        if generator.is_divisible:
            generator.first_index = self._next
            return generator.generate_parallel(self.env, self.remaining, writing.num_workers, writing.batch_size)
        generator.first_index = self._first
        generator.seed(self.env, self._first)
        total = self.config.num_episodes
        return itertools.islice(generator.generate(self.env, total), min(self._next - self._first, total), total)

    def _first_index(self, present: int) -> int:
        split, writing = self.config.split, self._writing
        if self._checkpoint.exists():
            if not writing.resume:
                raise SettingError(f"{self.folder} holds an unfinished run of split {split!r}: pass --resume")
            with while_reading(self._checkpoint, "the checkpoint"):
                state: Any = read_json(self._checkpoint)
                earlier, first = state["settings"], int(state["first_index"])
            _check_alike(f"The unfinished run in {self.folder}", earlier, self._settings)
            return first
        if present and not (writing.append or writing.resume):
            raise SettingError(
                f"{self.folder} already has {present:,} episodes of split {split!r}: pass --append to add more"
            )
        for earlier in self._writer.runs(split)[-1:]:
            if writing.append:  # One environment must be able to run the whole split.
                _check_alike(f"Split {split!r} of {self.folder}", _body_in(earlier), _body_in(self._settings))
            else:
                settings = {name: value for name, value in self._settings.items() if name != "num_episodes"}
                _check_alike(f"Split {split!r} of {self.folder}", earlier, settings)
        return self._next if writing.append else 0


def _body_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings["env_config"].get(name, default) for name, default in ROBOT.items()}


def _check_alike(subject: str, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    if differing := [f"{name} was {earlier.get(name)!r}" for name in now if earlier.get(name) != now[name]]:
        raise SettingError(f"{subject} has other settings: {', '.join(differing)}")
