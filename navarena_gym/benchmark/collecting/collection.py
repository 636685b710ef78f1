"""What `collect` adds to a run: the format, the expert's labels, the index, and the files of merged shards."""

import contextlib
import inspect
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.benchmark.collecting import chat, frames, lerobot, navila, streamvln  # noqa: F401  They register.
from navarena_gym.benchmark.collecting.sink import Frame, Sink, UnfitEpisodeError
from navarena_gym.benchmark.loop import Step
from navarena_gym.benchmark.results.records import Record, as_plain_json
from navarena_gym.benchmark.results.run_folder import RUN_FILES, RunFolder
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action
from navarena_gym.core.registry import FORMATS, import_reference, is_imported, split_reference
from navarena_gym.core.seeds import stable_seed
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.setup import make_action_space
from navarena_gym.tasks.task import Task


@dataclass(frozen=True)
class Collection:
    """The flags that `collect` has and `eval` has not. None stands for the format's default."""

    root: Path
    format: str = "frames"
    format_args: Mapping[str, Any] = field(default_factory=dict)
    image_format: str | None = None
    jpeg_quality: int | None = None
    expert_share: float | None = None

    @property
    def sink_class(self) -> type[Sink]:
        return import_reference(self.format, "format", Sink) if ":" in self.format else FORMATS.get(self.format)

    def resolved(self) -> "Collection":
        """Return it checked, and with the defaults filled in."""
        sink = self.sink_class
        image_format = self.image_format or ("jpg" if self.jpeg_quality else sink.image_formats[0])
        check_choice(f"--image-format for {self.format}:", image_format, sink.image_formats)
        if self.jpeg_quality and image_format != "jpg":
            raise SettingError(f"--jpeg-quality would go unused with --image-format {image_format}")
        if self.expert_share is not None and not 0 <= self.expert_share <= 1:
            raise SettingError(f"--expert-share must be from 0 to 1, not {self.expert_share}")
        parameters = inspect.signature(sink).parameters
        if not any(one.kind == one.VAR_KEYWORD for one in parameters.values()):
            known = [name for name, one in parameters.items() if one.default is not one.empty]
            for name in self.format_args:
                check_choice(f"--format-arg for {self.format}:", name, known)
        return replace(self, image_format=image_format, jpeg_quality=self.jpeg_quality or sink.usual_jpeg_quality)

    def description(self) -> dict[str, Any]:
        return as_plain_json({name: value for name, value in vars(self).items() if name != "root"})

    def write_index(self) -> None:
        self.sink_class.write_index(self.root, (one for one in RunFolder(self.root).records() if one.get("in_dataset")))

    def take_files(self, shard: Path) -> None:
        """Bring here all that a `shard` has collected."""
        self.root.mkdir(parents=True, exist_ok=True)
        for path in shard.iterdir():
            if path.name.startswith(".") or path.name in set(RUN_FILES) - {"frames"}:
                continue
            if path.is_dir():
                hidden = shutil.ignore_patterns(".*")
                shutil.copytree(path, self.root / path.name, ignore=hidden, copy_function=_carry, dirs_exist_ok=True)
            else:
                _carry(str(path), str(self.root / path.name))


class SinkRecorder:
    """Labels each step of the episodes of `env`, lets the expert take its share of them, and tells a sink."""

    def __init__(self, collection: Collection, env: NavEnv) -> None:
        self._env, self._share, self._actions = env, collection.expert_share, make_action_space(env.protocol)
        if self._share is not None and env.protocol.actions == "pose":
            raise SettingError("The expert of --expert-share gives discrete actions, which 'pose' cannot take")
        settings: Any = collection.image_format, collection.jpeg_quality
        self._sink = collection.sink_class(env, collection.root, *settings, **collection.format_args)

    def begin(self, number: int, seed: int, overrule: Callable[[Any], None]) -> None:
        env = self._env
        self._frames: list[Frame] = []
        self._has_ended = False
        self._overrule, self._coin = overrule, np.random.default_rng(stable_seed(seed, "expert"))
        self._expert = env.oracle_action if env.episode.reference_path is None else env.reference_path_action
        if (
            self._share is not None
            and type(env.task).oracle_action is Task.oracle_action
            and not len(env.trajectory.goals)
        ):
            raise SettingError(
                f"The expert of --expert-share needs a goal, and episode {env.episode.episode_id} has none"
            )
        self._sink.number = number
        self._sink.begin()

    def advance(self, action: Any) -> Step:
        taken = label = self._checked(action)
        if self._share is not None:
            label = self._checked(advice := self._expert())
            takes_over = self._coin.random() < self._share or (self._sink.implies_stop and taken == Action.STOP)
            if takes_over and not np.array_equal(taken, label):
                action, taken = advice, label
                self._overrule(action)
        self._add(taken, label)
        step = self._env.advance(action)
        self._has_ended = step[1] or step[2]
        if self._sink.implies_stop and step[3].get("is_success") and label != Action.STOP:  # Arriving was enough.
            self._add(Action.STOP, Action.STOP)
        return step

    def finish(self, record: Record) -> Record:
        record = record | {"frame_count": len(self._frames), "in_dataset": False}
        if self._share is not None:
            record["labels"] = as_plain_json([frame.label for frame in self._frames])
        try:
            if (self._has_ended and not record["error"]) or self._sink.keeps_failed_episodes:
                record |= as_plain_json(self._sink.finish(self._frames)) | {"in_dataset": True}
        except UnfitEpisodeError as error:
            record["warnings"].append(f"The episode is left out of the dataset: {error}.")
        self._sink.flush()  # The record vouches for the files.
        return record

    def _checked(self, action: Any) -> Any:
        return self._actions.checked_one(action).copy()[0]

    def _add(self, taken: Any, label: Any) -> None:
        self._frames.append(Frame(len(self._frames), taken, label))
        self._sink.add(self._frames[-1], self._env.observe())  # Not the agent's own copy, which it may have edited.


def merged_collection(stored: Mapping[str, Any], shards: Sequence[Path], root: Path) -> Collection:
    """Return the collection that `shards`, which have `stored` its description, are to become in `root`."""
    collection = Collection(root, **stored)
    # A results file must not decide what code is run.
    if ":" in collection.format and not is_imported(source := split_reference(collection.format)[0]):
        raise SettingError(f"The shards are in the format {collection.format}: pass --import {source}")
    collection.sink_class  # noqa: B018  An unknown one is refused before anything is written.
    if outer := next((shard for shard in shards if shard.resolve() in root.resolve().parents), None):
        raise SettingError(f"{root} is inside the shard {outer}. Choose another output folder.")
    return collection


def _carry(source: str, target: str) -> None:
    """Pictures are linked where that is possible. Another file may be an index, which is about to be written over."""
    Path(target).unlink(missing_ok=True)
    if source.endswith((".jpg", ".png")):
        with contextlib.suppress(OSError):
            os.link(source, target)
            return
    shutil.copyfile(source, target)
