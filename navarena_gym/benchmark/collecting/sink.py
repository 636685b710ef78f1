"""The interface behind every format of `collect`."""

import collections
import functools
import io
import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from PIL import Image

from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import FORMATS, Registered
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.kernels.threads import get_num_threads
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.png import encode_png

_MOST_WAITING = 8  # Pictures of one sink. Stepping then waits, so that a slow disk does not fill the memory.


class Frame(NamedTuple):
    """One step of an episode.

    Attributes:
        step: Its place in the episode, from 0.
        action: The action that was taken.
        label: The action to learn: the expert's under `--expert-share`, and otherwise `action`.
    """

    step: int
    action: Any
    label: Any


class UnfitEpisodeError(Exception):
    """Raised by `Sink.finish` to keep an episode out of the dataset. The results count and show the message."""


class Sink(Registered):
    """Writes episodes in one format. Register a subclass with `@Sink.register(name)`, for `collect --format name`.

    An instance is given one episode after another, and others run beside it, perhaps on other machines. So it writes
    only files that are named by its episode's `number`, and leaves what they share to `write_index`. Keywords that a
    subclass adds to the constructor are set with `--format-arg`.

    Args:
        env: The environment, which stands where the present frame was seen.
        root: The dataset's folder.
        image_format: `jpg` or `png`.
        jpeg_quality: From 1 to 100.

    Attributes:
        sensors: The pictures that are drawn for it, whichever the agent asks for.
        image_formats: Those that it can write. The first is the default.
        usual_jpeg_quality: The default of `--jpeg-quality`.
        implies_stop: Whether its reader takes the last label to be a stop. The expert then overrules an early one.
        keeps_failed_episodes: Whether `finish` is called for an episode in which the agent failed or gave up, too.
        number: The episode's, which no other shard nor a run with a later `--first-episode` gives to another.

    Examples:
        >>> class Labels(Sink):
        ...     def add(self, frame, observation):
        ...         self.save_picture(f"{self.number}/{frame.step}.jpg", observation["rgb"])
        ...
        ...     def finish(self, frames):
        ...         return {"row": [self.number, [int(frame.label) for frame in frames]]}
        ...
        ...     @classmethod
        ...     def write_index(cls, root, records):
        ...         cls.write_json(root / "labels.json", (record["row"] for record in records))
    """

    registry = FORMATS
    sensors: ClassVar[Sequence[str]] = ("rgb",)
    image_formats: ClassVar[Sequence[str]] = ("jpg", "png")
    usual_jpeg_quality: ClassVar[int] = 75
    implies_stop: ClassVar[bool] = False
    keeps_failed_episodes: ClassVar[bool] = False
    number: int

    def __init__(self, env: NavEnv, root: Path, image_format: str, jpeg_quality: int) -> None:
        self.env, self.root, self.image_format, self.jpeg_quality = env, root, image_format, jpeg_quality
        self._waiting = collections.deque[Future[Any]]()

    def begin(self) -> None:
        """Start an episode, and remove what a killed or failed attempt at it has left."""

    def add(self, frame: Frame, observation: Observation) -> None:
        """Take in a `frame`, before its action is carried out. The `observation` is the sink's own copy."""

    def finish(self, frames: Sequence[Frame]) -> Record:
        """End the episode of these `frames`, and return more keys for its record, as plain JSON values."""
        return {}

    @classmethod
    def write_index(cls, root: Path, records: Iterable[Record]) -> None:
        """List the `records` of the whole episodes in `root`. It is called when a run ends or stops, and by `merge`."""

    def save_picture(self, name: str, pixels: np.ndarray) -> None:
        """Write `pixels`, RGB or 16-bit, to the file `name` below the root, on another thread."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # A merged dataset may be linked to the old one.
        self._later(lambda: path.write_bytes(self._encoded(pixels, path.suffix[1:])))

    def encode_picture(self, pixels: np.ndarray) -> Future[bytes]:
        """Return the future content of a file of `pixels`, for a format that embeds its pictures."""
        return self._later(lambda: self._encoded(pixels, self.image_format))

    def flush(self, but_for: int = 0) -> None:
        """Wait until all the pictures are written, `but_for` the latest few."""
        while len(self._waiting) > but_for:
            self._waiting.popleft().result()

    def clear(self, folder: str) -> None:
        """Remove a `folder` below the root, if it is there."""
        if (self.root / folder).exists():
            shutil.rmtree(self.root / folder)

    def millimetres(self, depth: np.ndarray, normalized: bool = False) -> np.ndarray:
        """Return a `depth` picture, in metres or `normalized` as the protocol says, for a 16-bit PNG."""
        nearest, farthest = self.env.protocol.depth_range if normalized else (0, 1)
        return ((nearest + depth[..., 0] * (farthest - nearest)) * 1000).round().clip(max=0xFFFF).astype(np.uint16)

    @staticmethod
    def write_json(path: Path, rows: Iterable[Any]) -> None:
        """Replace `path` in one go with `rows`: a list, or a row a line if it ends in `.jsonl`."""
        # In ASCII, since trainers open their files in the locale's encoding.
        lines = (json.dumps(row).encode() for row in rows)
        with atomic_write(path) as file:
            if path.suffix == ".jsonl":
                file.writelines(line + b"\n" for line in lines)
            else:
                file.write(b"[" + next(lines, b""))
                file.writelines(b",\n" + line for line in lines)
                file.write(b"]\n")

    def _encoded(self, pixels: np.ndarray, ending: str) -> bytes:
        if ending == "png":
            return encode_png(pixels)
        kind = Image.registered_extensions()[f".{ending}"]
        Image.fromarray(pixels).save(file := io.BytesIO(), kind, quality=self.jpeg_quality)
        return file.getvalue()

    def _later(self, work: Callable[[], Any]) -> Future[Any]:
        self.flush(but_for=_MOST_WAITING)
        self._waiting.append(_encoders(os.getpid()).submit(work))
        return self._waiting[-1]


class InstructionSink(Sink):
    """For a model that is given a sentence and the view ahead, and answers in discrete actions."""

    def __init__(self, env: NavEnv, root: Path, image_format: str, jpeg_quality: int) -> None:
        super().__init__(env, root, image_format, jpeg_quality)
        if env.protocol.actions != "discrete":
            raise SettingError(f"This format holds discrete actions, not {env.protocol.actions!r}: use --format frames")
        if "rgb" not in env.observation_space.spaces:
            raise SettingError("This format holds the view ahead: it needs rgb among the sensors, and no camera_config")

    def begin(self) -> None:
        goal = self.env.describe_goals()[-1]
        if not goal.text or goal.picture is not None or goal.count > 1:
            raise SettingError(f"This format needs one goal in words, unlike {self.env.task.name}: use --format frames")
        self.instruction = goal.text


@functools.cache
def _encoders(process_id: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(get_num_threads(), "navarena-encoder")
