"""The `frames` format: every observation, in a folder for each episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from navarena_gym.benchmark.collecting.sink import Frame, Sink
from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import SettingError
from navarena_gym.envs.cameras import CHANNELS
from navarena_gym.envs.env import Observation
from navarena_gym.storage.files import atomic_write

_CHANNELS_BY_KEY = {"panorama": "rgb", "panorama_depth": "depth", "panorama_semantic": "semantic", "imagegoal": "rgb"}


@Sink.register("frames")
class FramesSink(Sink):
    """Its index is `episodes.jsonl` itself, which says of each episode whether it failed."""

    sensors = ("rgb", "depth")
    image_formats = ("png", "jpg")
    usual_jpeg_quality = 95
    keeps_failed_episodes = True

    def begin(self) -> None:
        self._folder = f"frames/{self.number:06d}"
        self.clear(self._folder)
        # A named camera's key is its channel and its name.
        named = {f"{channel}_{camera.name}": channel for channel in CHANNELS for camera in self.env.protocol.cameras}
        self._channels = {channel: channel for channel in CHANNELS} | named | _CHANNELS_BY_KEY
        self._rows: list[dict[str, Any]] = []
        self._goal_picture: Any = None

    def add(self, frame: Frame, observation: Observation) -> None:
        row = {"action": frame.action, "label": frame.label}
        for key, value in observation.items():
            if key not in self._channels:
                row[key] = value
            elif key != "imagegoal" or not np.array_equal(value, self._goal_picture):
                self._save(f"{self._folder}/{key}/{frame.step:04d}", self._channels[key], value)
        self._rows.append(row)
        self._goal_picture = observation.get("imagegoal")

    def finish(self, frames: Sequence[Frame]) -> Record:
        columns: dict[str, Any] = {
            key: np.array([row[key] for row in self._rows]) for key in next(iter(self._rows), ())
        }
        with atomic_write(self.root / self._folder / "steps.npz") as file:
            np.savez_compressed(file, **columns)
        return {"frames": self._folder}

    def _save(self, name: str, channel: str, pixels: np.ndarray) -> None:
        if pixels.ndim == 4:
            pixels = np.hstack(list(pixels))
        if channel == "rgb":
            self.save_picture(f"{name}.{self.image_format}", pixels)
        elif channel == "depth":
            self.save_picture(f"{name}.png", self.millimetres(pixels, self.env.protocol.normalize_depth))
        elif pixels.max() > 0xFFFF:
            raise SettingError(f"Semantic id {pixels.max()} does not fit a 16-bit PNG")
        else:
            self.save_picture(f"{name}.png", pixels[..., 0].astype(np.uint16))
