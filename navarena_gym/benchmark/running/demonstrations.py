"""Writes what an expert saw and did, for imitation learning."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.envs.env import Observation
from navarena_gym.envs.sensors.cameras import CHANNELS, PANORAMA_KEYS
from navarena_gym.storage.files import atomic_write

_KINDS = {PANORAMA_KEYS["depth"]: "depth", PANORAMA_KEYS["rgb"]: "rgb", "imagegoal": "rgb"}
_JPEG_QUALITY = 95


class FrameWriter:
    """Gives each episode a numbered folder. Frame t is what the agent saw before its action t."""

    def __init__(self, output_dir: Path, protocol: Protocol, color_format: str) -> None:
        self._output_dir, self._protocol, self._color_format = output_dir, protocol, color_format
        self._episode_count = 0
        self._steps: list[dict[str, Any]] = []

    def add_step(self, observation: Observation, action: Any) -> None:
        row = {"action": action}
        for key, value in observation.items():
            if _kind_of(key) in CHANNELS:
                if key != "imagegoal" or not self._steps:
                    self._write_picture(f"{key}/{len(self._steps):04d}", key, value)
            else:
                row[key] = value
        self._steps.append(row)

    def finish_episode(self) -> Record:
        """Returns what the episode's record needs to find its frames."""
        columns: dict[str, Any] = {
            key: np.array([row[key] for row in self._steps]) for key in next(iter(self._steps), ())
        }
        with atomic_write(self._output_dir / self._folder / "steps.npz") as file:
            np.savez_compressed(file, **columns)
        note = {"frames": self._folder, "frame_count": len(self._steps)}
        self._episode_count, self._steps = self._episode_count + 1, []
        return note

    @property
    def _folder(self) -> str:
        return f"frames/{self._episode_count:06d}"

    def _write_picture(self, name: str, key: str, pixels: np.ndarray) -> None:
        if pixels.ndim == 4:
            pixels = np.hstack(list(pixels))
        if _kind_of(key) == "depth":
            nearest, farthest = self._protocol.depth_range if self._protocol.normalize_depth else (0, 1)
            pixels = ((nearest + pixels * (farthest - nearest)) * 1000).round().clip(max=0xFFFF)
        elif pixels.max() > 0xFFFF:
            raise SettingError(f"Semantic id {pixels.max()} does not fit a 16-bit PNG")
        is_color = _kind_of(key) == "rgb"
        path = self._output_dir / self._folder / f"{name}.{self._color_format if is_color else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(pixels if is_color else pixels[..., 0].astype(np.uint16))
        image.save(path, quality=_JPEG_QUALITY, compress_level=1)


def _kind_of(key: str) -> str:
    """A named camera's key is its channel and its name."""
    return _KINDS.get(key, key.partition("_")[0])
