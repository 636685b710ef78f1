"""Writes what an expert saw and did, for imitation learning."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from navarena_gym.benchmark.loop import Step
from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import SettingError
from navarena_gym.envs.cameras import CHANNELS
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.setup import make_action_space
from navarena_gym.storage.files import atomic_write

_CHANNELS_BY_KEY = {"panorama": "rgb", "panorama_depth": "depth", "panorama_semantic": "semantic", "imagegoal": "rgb"}
_JPEG_QUALITY = 95


class FrameRecorder:
    """Stores each episode of `env` in a numbered folder. Frame t is what the agent was shown before its action t."""

    def __init__(self, output_dir: Path, image_format: str, env: NavEnv) -> None:
        self._env, self._output_dir, self._image_format = env, output_dir, image_format
        self._protocol, self._actions = env.protocol, make_action_space(env.protocol)
        # A named camera's key is its channel and its name.
        named = {f"{channel}_{camera.name}": channel for channel in CHANNELS for camera in env.protocol.cameras}
        self._channels = {channel: channel for channel in CHANNELS} | named | _CHANNELS_BY_KEY

    def begin(self, number: int) -> None:
        self._folder = f"frames/{number:06d}"
        if (self._output_dir / self._folder).exists():  # A killed or failed attempt may have left more frames.
            shutil.rmtree(self._output_dir / self._folder)
        self._steps: list[dict[str, Any]] = []
        self._goal_picture: Any = None

    def advance(self, action: Any) -> Step:
        shown = self._env.observe()  # Not the agent's own copy, which it may have edited.
        step = self._env.advance(action)
        row = {"action": np.array(self._actions.checked_one(action)[0])}
        for key, value in shown.items():
            if key not in self._channels:
                row[key] = value
            elif key != "imagegoal" or not np.array_equal(value, self._goal_picture):
                self._write_picture(f"{key}/{len(self._steps):04d}", self._channels[key], value)
        self._steps.append(row)
        self._goal_picture = shown.get("imagegoal")
        return step

    def finish(self) -> Record:
        columns: dict[str, Any] = {
            key: np.array([row[key] for row in self._steps]) for key in next(iter(self._steps), ())
        }
        with atomic_write(self._output_dir / self._folder / "steps.npz") as file:
            np.savez_compressed(file, **columns)
        return {"frames": self._folder, "frame_count": len(self._steps)}

    def _write_picture(self, name: str, channel: str, pixels: np.ndarray) -> None:
        if pixels.ndim == 4:
            pixels = np.hstack(list(pixels))
        if channel == "depth":
            nearest, farthest = self._protocol.depth_range if self._protocol.normalize_depth else (0, 1)
            pixels = ((nearest + pixels * (farthest - nearest)) * 1000).round().clip(max=0xFFFF)
        elif pixels.max() > 0xFFFF:
            raise SettingError(f"Semantic id {pixels.max()} does not fit a 16-bit PNG")
        is_color = channel == "rgb"
        path = self._output_dir / self._folder / f"{name}.{self._image_format if is_color else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(pixels if is_color else pixels[..., 0].astype(np.uint16))
        image.save(path, quality=_JPEG_QUALITY, compress_level=1)
