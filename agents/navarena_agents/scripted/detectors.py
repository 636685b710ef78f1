"""What tells `Frontier` which pixels show its goal."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from navarena_agents.scripted.frames import LONGEST_SIDE, Frame, resized
from navarena_agents.scripted.object_names import usual_name
from navarena_gym.benchmark import AgentConfig, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import SettingError


class Detector(ABC):
    """The base of detectors. `--agent-arg detector=file.py:Class` runs a subclass.

    >>> class Red(Detector):
    ...     def detect(self, frame):
    ...         red, green, _ = frame.observation["rgb"].transpose(2, 0, 1)
    ...         return (red > 200) & (green < 50)

    Args:
        config: The agent's settings, with every `--agent-arg` and `ckpt_path`.

    Attributes:
        sensors: The pictures that it needs, besides `depth`.
        longest_side: The pictures are shrunk to this many pixels, or with None keep the protocol's size.
        exact: Whether it is never wrong, so that one pixel is proof.
        file: Its weights, whose hash the results keep.
        category: The goal of the present episode.
    """

    sensors: Sequence[str] = ("rgb",)
    longest_side: int | None = None
    exact = False
    file: Path | None = None

    def __init__(self, config: AgentConfig) -> None:
        self.config = config

    def knows(self, category: str) -> bool:
        """Return whether it can detect `category` at all. The agent gives up at once on any other."""
        return True

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Return warnings for the results, or raise SettingError if it knows no category of `environment`."""
        categories = environment.dataset.categories or ()
        unknown = [category for category in categories if not self.knows(category)]
        if unknown and len(unknown) == len(categories):
            raise SettingError(f"The detector knows none of these episodes' categories: {', '.join(unknown)}")
        return [f"The detector does not know {', '.join(unknown)}, so those episodes fail."] if unknown else []

    def reset(self, episode: EpisodeBrief) -> None:
        """Begin to look for the `object_category` of `episode`."""
        self.category = str(episode.object_category)

    @abstractmethod
    def detect(self, frame: Frame) -> np.ndarray:
        """Return the probability that each pixel of `frame` shows the goal, as a picture of any size."""


class SemanticDetector(Detector):
    """Reads the true `semantic` sensor, to show what the rest of the agent could do with perfect sight."""

    sensors = ("semantic",)
    longest_side = LONGEST_SIDE
    exact = True

    def reset(self, episode: EpisodeBrief) -> None:
        """Look up which ids of the scene have the goal's name."""
        super().reset(episode)
        goal, labels = usual_name(self.category), episode.observe_semantic()["labels"]
        self._ids = np.array([number for number, name in labels.items() if usual_name(name) == goal], np.int64)

    def detect(self, frame: Frame) -> np.ndarray:
        """Return 1 at the pixels that have one of those ids."""
        return np.isin(resized(frame.observation["semantic"][..., 0], frame.depth.shape), self._ids, kind="sort")
