"""The detector that `navarena train --recipe segmenter` makes."""

import math
from pathlib import Path

import numpy as np

from navarena_agents.networks.segmenter import COARSEST_STRIDE, STRIDE, Segmenter
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.scripted.detectors import Detector
from navarena_agents.scripted.frames import LONGEST_SIDE, Frame, resized
from navarena_agents.scripted.object_names import usual_name
from navarena_gym.benchmark import AgentConfig, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import FileFormatError

_HIGHEST_RAY = math.radians(20)  # Above this is only ceiling, and the top of what also shows lower down.


class SegmenterDetector(Detector):
    """Runs a segmenter on the CPU.

    Args:
        config: The agent's settings.
        file: The segmenter's checkpoint.

    Raises:
        FileFormatError: The file is no segmenter.
    """

    longest_side = LONGEST_SIDE

    def __init__(self, config: AgentConfig, file: Path) -> None:
        super().__init__(config)
        self.file, checkpoint = file, Checkpoint(file)
        stored = checkpoint.description.get("network", {})
        if stored.get("name") != "segmenter":
            raise FileFormatError(file, "it is no segmenter, as `navarena train --recipe segmenter` makes")
        self._network = Segmenter(stored["outputs"], **stored["arguments"])
        self._network.load_state_dict(checkpoint.tensors("segmenter"))
        self._network.freeze()
        self._names, self._focal_length = list(map(usual_name, stored["categories"])), stored["focal_length"]
        self._trained_on = checkpoint.description["trained_on"]["dataset"]

    def knows(self, category: str) -> bool:
        """Return whether it was trained on `category`."""
        return usual_name(category) in self._names

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Also warn if the scenes of `environment` are not of the kind that it was trained in."""
        warning = f"The segmenter was trained on {self._trained_on}, and may not recognise the objects of these scenes."
        return super().prepare(environment) + [warning] * (environment.dataset.name != self._trained_on)

    def reset(self, episode: EpisodeBrief) -> None:
        """Choose the network's output for the goal of `episode`."""
        super().reset(episode)
        self._output = self._names.index(usual_name(self.category))

    def detect(self, frame: Frame) -> np.ndarray:
        """Return the goal's probabilities. The pictures are scaled so that things are as large as in training."""
        scale = self._focal_length / frame.focal_length / COARSEST_STRIDE
        rows, columns = (max(round(side * scale), 1) * COARSEST_STRIDE for side in frame.depth.shape)
        needless = rows / 2 - self._focal_length * math.tan(min(max(_HIGHEST_RAY - frame.tilt, 0), 1.5))
        top = max(int(needless / COARSEST_STRIDE), 0) * COARSEST_STRIDE
        pictures = (frame.observation["rgb"], frame.depth, frame.points[2])
        probabilities = np.zeros((rows // STRIDE, columns // STRIDE), np.float32)
        cropped = (resized(picture, (rows, columns))[top:] for picture in pictures)
        probabilities[top // STRIDE :] = self._network.probability_of(self._output, *cropped)
        return probabilities
