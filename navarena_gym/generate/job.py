"""Generates a split into a data folder, goes on after a kill, and adds only episodes that belong with those there."""

import contextlib
import dataclasses
import itertools
import json
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.settings import check_count, check_file_name
from navarena_gym.datasets.parquet.reader import DATASET_META
from navarena_gym.datasets.parquet.writer import ParquetDatasetWriter
from navarena_gym.generate.config import EnvSettings, GeneratorConfig
from navarena_gym.generate.generators import BaseGenerator
from navarena_gym.generate.outputs import GoalPhotographer, seeks_objects
from navarena_gym.generate.sim_env import BaseSimEnv, NavMeshEnv
from navarena_gym.sampling.navarena_episodes import Record
from navarena_gym.scenes.meshes.sources import inside
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import read_json, write_json
from navarena_gym.storage.locks import OutputInUseError, lock_output

_LEAST_SECONDS_BETWEEN_SAVES = 5  # Saving rewrites the open chunk, which would soon cost more than generating.

CHECKPOINT_VERSION = 1


@dataclass(frozen=True)
class WriteOptions:
    """How a run is carried out. None of this changes an episode.

    Args:
        num_workers: The number of processes that make episodes.
        batch_size: The episodes that a worker makes at a time.
        chunk_size: The episodes in one file of trajectories.
        checkpoint_interval: The fewest episodes between two saves.
        resume: Whether to go on with an interrupted run.
        append: Whether to add to a split, after its highest id.
    """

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
    """One run of the generator. Use it in a `with` block, for the length of which it is the task folder's only writer.

    Entering waits for any other run in that folder to end, and refuses episodes that would not belong with those there.
    Runs of other scenes or tasks share a dataset freely.
    """

    def __init__(
        self, config: GeneratorConfig, generator: BaseGenerator, env: BaseSimEnv, root: Path, options: WriteOptions
    ) -> None:
        self.config, self._generator, self._env, self._options = config, generator, env, options
        check_file_name("task_type", config.task_type)
        try:
            inside(root, config.scene_path)
        except ValueError:
            raise SettingError(f"scene_path must lie inside the dataset, unlike {config.scene_path!r}") from None
        self._dataset = root / "datasets" / config.dataset_name
        self.folder = self._dataset / config.scene_path / config.task_type
        self._checkpoint = self.folder / f".{config.split}_checkpoint.json"
        self._settings = json.loads(json.dumps(dataclasses.asdict(config), default=str))
        scene = env.scene if isinstance(env, NavMeshEnv) else None
        self._digests = {
            "scene_digest": scene and scene.content_digest(),
            "floor_digest": scene and scene.floor_digest(),
        }

    def __enter__(self) -> "Job":
        config = self.config
        with contextlib.ExitStack() as stack:
            stack.enter_context(_only_writer_of(self.folder))
            self._writer = ParquetDatasetWriter(
                self._dataset, config.scene_path, config.task_type, self._options.chunk_size, **self._generator.notes
            )
            self._require_same_scene()
            numbers = [name.rpartition("_")[2] for name in self._writer.episode_ids(config.split)]
            self._next = max((int(number) + 1 for number in numbers if number.isdecimal()), default=len(numbers))
            self._first = self._first_index(len(numbers))
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.close()

    @property
    def remaining(self) -> int:
        """The number of episodes that are still to be made."""
        return max(0, self._first + self.config.num_episodes - self._next)

    def run(self, on_episode: Callable[[], None] = lambda: None) -> int:
        """Make and write the remaining episodes, and return how many that was."""
        photographer, saved_at, unsaved, count = GoalPhotographer(self._env, self.folder), time.monotonic(), 0, 0
        with contextlib.ExitStack() as at_exit:
            for count, record in enumerate(self._episodes(), start=1):
                with while_reading(Path(type(self._generator).__name__), f"episode {count}"):
                    named = self._generator.named(record, self._next + count - 1)
                    self._writer.add(photographer.with_picture(named))
                if count == 1:  # A run that cannot make even one episode leaves nothing to resume.
                    self._begin()
                    at_exit.callback(self._writer.flush)
                unsaved += 1
                is_due = time.monotonic() - saved_at >= _LEAST_SECONDS_BETWEEN_SAVES
                if unsaved >= self._options.checkpoint_interval and is_due:
                    self._writer.flush()
                    saved_at, unsaved = time.monotonic(), 0
                on_episode()
        if count or self._checkpoint.exists():
            self._writer.note_run({"first_index": self._first, **self._settings})
        self._checkpoint.unlink(missing_ok=True)
        return count

    def _begin(self) -> None:
        area, objects = self._env.get_scene_info().get("navigable_area"), self._env.get_objects()
        categories = sorted({one["category"] for one in objects}) if seeks_objects(self._generator) else []
        description = {"navigable_area": area, "num_objects": len(objects), **self._digests}
        # Runs of other tasks and scenes amend the same two files.
        with lock_output(self._dataset / DATASET_META, wait=True):
            self._require_same_scene()
            self._writer.describe_scene(description, categories)
        UnfinishedRun(self._first, self._settings).write(self._checkpoint)

    def _require_same_scene(self) -> None:
        stored = self._writer.scene_description()
        if any(stored.get(name) not in (None, digest) for name, digest in self._digests.items()):
            raise SettingError(
                f"{self.folder.parent} is for another scene of this name, or for this one before it or its map was "
                "changed: pass another --dataset-name"
            )

    def _episodes(self) -> Iterator[Record]:
        generator, options = self._generator, self._options
        if generator.is_divisible:
            generator.first_index = self._next
            return generator.generate_parallel(self._env, self.remaining, options.num_workers, options.batch_size)
        generator.first_index = self._first
        generator.seed(self._env, self._first)
        total = self.config.num_episodes
        return itertools.islice(generator.generate(self._env, total), min(self._next - self._first, total), total)

    def _first_index(self, present: int) -> int:
        split, options = self.config.split, self._options
        if self._checkpoint.exists():
            if not options.resume:
                raise SettingError(f"{self.folder} holds an unfinished run of split {split!r}: pass --resume")
            checkpoint = UnfinishedRun.read(self._checkpoint)
            _require_same_settings(f"The unfinished run in {self.folder}", checkpoint.settings, self._settings)
            return checkpoint.first_index
        if present and not (options.append or options.resume):
            raise SettingError(
                f"{self.folder} already has {present:,} episodes of split {split!r}: pass --append to add more"
            )
        for earlier in self._writer.runs(split)[-1:]:
            if options.append:  # One environment must be able to run the whole split.
                _require_same_settings(f"Split {split!r} of {self.folder}", _body_in(earlier), _body_in(self._settings))
            else:
                settings = {name: value for name, value in self._settings.items() if name != "num_episodes"}
                _require_same_settings(f"Split {split!r} of {self.folder}", earlier, settings)
        return self._next if options.append else 0


def _body_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: settings["env_config"].get(name) or getattr(EnvSettings, name)
        for name in ("robot_radius", "robot_height")
    }


@contextlib.contextmanager
def _only_writer_of(folder: Path) -> Iterator[None]:
    """Lock a task folder. The folders made for the lock's file are removed again if nothing was written."""
    new_folders = [parent for parent in folder.parents if not parent.exists()]
    try:
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(lock_output(folder))
            except OutputInUseError:
                warnings.warn(f"Waiting for another command, which is writing to {folder}", stacklevel=1)
                stack.enter_context(lock_output(folder, wait=True))
            yield
    finally:
        with contextlib.suppress(OSError):
            for parent in new_folders:
                parent.rmdir()


class UnfinishedRun(NamedTuple):
    """The mark of an unfinished run. How far it got is read from the episodes themselves.

    Args:
        first_index: The number of the run's first episode in its split.
        settings: Its `GeneratorConfig`, as JSON has it.
    """

    first_index: int
    settings: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "UnfinishedRun":
        """Read the checkpoint at `path`, or raise `FileFormatError` if it is damaged or of another version."""
        content = read_json(path)
        with while_reading(path, "the checkpoint"):
            if (version := content["format_version"]) == CHECKPOINT_VERSION:
                return cls(int(content["first_index"]), dict(content["settings"]))
        raise FileFormatError(
            path,
            f"its format_version is {version!r}, and this release reads only {CHECKPOINT_VERSION}. "
            "Resume the run with the release that began it",
        )

    def write(self, path: Path) -> None:
        """Write the checkpoint to `path`."""
        write_json(path, {"format_version": CHECKPOINT_VERSION, **self._asdict()})


def _require_same_settings(subject: str, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raise `SettingError` if any key of `now` had another value."""
    if differing := [f"{name} was {earlier.get(name)!r}" for name in now if earlier.get(name) != now[name]]:
        raise SettingError(f"{subject} has other settings: {', '.join(differing)}")
