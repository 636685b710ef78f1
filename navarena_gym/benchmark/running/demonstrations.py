"""Writes what an expert saw and did, for imitation learning."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from PIL import Image

from navarena_gym.benchmark.results.records import Key, Record
from navarena_gym.core.errors import SettingError
from navarena_gym.envs.cameras import CHANNELS
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.envs.setup import make_action_space
from navarena_gym.storage.files import atomic_write

_CHANNELS_BY_KEY = {"panorama": "rgb", "panorama_depth": "depth", "panorama_semantic": "semantic", "imagegoal": "rgb"}
_JPEG_QUALITY = 95


class FrameRecorder(gymnasium.Wrapper[Observation, Any, Observation, Any]):
    """Stores each episode in a numbered folder. Frame t is what the agent was shown before its action t.

    Args:
        env: The environment.
        output_dir: The run's folder.
        image_format: `png` or `jpg`, for RGB frames.
        numbers: The number of each episode's folder, by the episode's key.
    """

    def __init__(self, env: NavEnv, output_dir: Path, image_format: str, numbers: Mapping[Key, int]) -> None:
        super().__init__(env)
        self._nav_env, self._output_dir, self._image_format, self._numbers = env, output_dir, image_format, numbers
        self._protocol, self._actions = env.protocol, make_action_space(env.protocol)
        # A named camera's key is its channel and its name.
        named = {f"{channel}_{camera.name}": channel for channel in CHANNELS for camera in env.protocol.cameras}
        self._channels = {channel: channel for channel in CHANNELS} | named | _CHANNELS_BY_KEY

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset the environment with `seed` and `options`, and begin the episode's folder."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._folder = f"frames/{self._numbers[self._nav_env.episode.key]:06d}"
        if (self._output_dir / self._folder).exists():  # A killed or failed attempt may have left more frames.
            shutil.rmtree(self._output_dir / self._folder)
        self._steps: list[dict[str, Any]] = []
        self._goal_picture: Any = None
        self._keep(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        """Take `action`, and store it with the observation that came before it."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        row = {"action": np.array(self._actions.checked_one(action)[0])}
        for key, value in self._shown.items():
            if key not in self._channels:
                row[key] = value
            elif key != "imagegoal" or not np.array_equal(value, self._goal_picture):
                self._write_picture(f"{key}/{len(self._steps):04d}", self._channels[key], value)
        self._steps.append(row)
        self._goal_picture = self._shown.get("imagegoal")
        self._keep(observation)
        return observation, reward, terminated, truncated, info

    def finish_episode(self) -> Record:
        """Write the episode's `steps.npz`, and return the keys that lead from its record to its frames."""
        columns: dict[str, Any] = {
            key: np.array([row[key] for row in self._steps]) for key in next(iter(self._steps), ())
        }
        with atomic_write(self._output_dir / self._folder / "steps.npz") as file:
            np.savez_compressed(file, **columns)
        return {"frames": self._folder, "frame_count": len(self._steps)}

    def _keep(self, observation: Observation) -> None:
        """Copy an observation before the agent gets it, since agents often edit theirs in place."""
        self._shown = {key: np.array(value) for key, value in observation.items()}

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
