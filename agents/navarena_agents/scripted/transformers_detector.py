"""Pretrained detection, segmentation and open-vocabulary models, through the pipelines of transformers."""

from typing import Any

import numpy as np
from PIL import Image

from navarena_agents.scripted.detectors import Detector
from navarena_agents.scripted.frames import Frame, resized
from navarena_agents.scripted.object_names import usual_name
from navarena_gym.benchmark import AgentConfig, EnvironmentBrief
from navarena_gym.core.errors import MissingExtraError, SettingError, import_extra
from navarena_gym.core.settings import check_number

_BOXES, _OPEN, _MASKS = "object-detection", "zero-shot-object-detection", "image-segmentation"
_THRESHOLDS = {_BOXES: 0.8, _OPEN: 0.25, _MASKS: 0.8}  # Open-vocabulary models give far lower scores.
_FLOOR, _OBJECT_DEPTH = 0.05, 0.4  # Metres.


class TransformersDetector(Detector):
    """Takes each detection that scores at least `config.threshold` as true, and leaves the doubting to the evidence.

    Args:
        config: The agent's settings, of which it reads `threshold` and `device`.
        name: A model on the Hugging Face hub, or a folder that holds one. Code that comes with it is never run.

    Raises:
        SettingError: The model cannot be loaded, or neither detects nor segments.
        MissingExtraError: It needs a library that is not installed.
    """

    def __init__(self, config: AgentConfig, name: str) -> None:
        super().__init__(config)
        transformers = import_extra("transformers", "detectors", "A pretrained detector")
        devices = import_extra("navarena_agents.networks.devices", "detectors", "A pretrained detector")
        device = devices.resolve_device(config.get("device", "auto"))
        try:
            task = _task_of(transformers.AutoConfig.from_pretrained(name, trust_remote_code=False))
            self._pipeline = transformers.pipeline(task, name, device=device, trust_remote_code=False, dtype="float32")
        except (OSError, ValueError) as error:
            raise SettingError(f"The detector {name!r} cannot be loaded: {error}") from error
        except ImportError as error:
            advice = 'Run pip install ".[detectors]" in the NavArena Gym checkout'
            raise MissingExtraError(f"The detector {name!r} lacks a library. {advice}. {error}") from error
        self._threshold = config.get("threshold", _THRESHOLDS[task])
        check_number("threshold", self._threshold, below=1)
        self._names = None if task == _OPEN else set(map(usual_name, self._pipeline.model.config.id2label.values()))

    def knows(self, category: str) -> bool:
        """Return whether `category` is one of the model's labels under any name, or its vocabulary is open."""
        return self._names is None or usual_name(category) in self._names

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Keep a model that takes pictures of any size from enlarging those of `environment`, which only costs time."""
        processor, side = self._pipeline.image_processor, min(environment.protocol.rgb_size)
        if processor.size.get("longest_edge") and (processor.size.get("shortest_edge") or 0) > side:
            processor.size["shortest_edge"] = side
        return super().prepare(environment)

    def detect(self, frame: Frame) -> np.ndarray:
        """Return 1 in the masks that the model finds, or at the objects in its boxes."""
        picture, goal = Image.fromarray(frame.observation["rgb"]), usual_name(self.category)
        prompt = {"candidate_labels": [f"a {self.category.replace('_', ' ')}."]} if self._names is None else {}
        found = np.zeros(frame.depth.shape, bool)
        for detection in self._pipeline(picture, threshold=self._threshold, **prompt):
            if prompt or usual_name(detection["label"]) == goal:
                if "mask" in detection:
                    found |= resized(np.asarray(detection["mask"]), found.shape) > 0
                else:
                    found |= object_in_box(frame, detection["box"])
        return found


def object_in_box(frame: Frame, box: dict[str, int]) -> np.ndarray:
    """Return which pixels of a frame's depth show the object in a `box` of its RGB picture, and not what is behind."""
    size = frame.observation["rgb"].shape[:2]
    rows, columns = ((np.arange(small) + 0.5) * large / small for small, large in zip(frame.depth.shape, size))
    inside = np.outer(
        (rows >= box["ymin"]) & (rows <= box["ymax"]), (columns >= box["xmin"]) & (columns <= box["xmax"])
    )
    inside &= frame.points[2] > _FLOOR
    if inside.any():  # The object is usually the nearest large thing in its box.
        inside &= np.abs(frame.depth - np.quantile(frame.depth[inside], 0.3)) < _OBJECT_DEPTH
    return inside


def _task_of(config: Any) -> str:
    from transformers.models.auto.modeling_auto import MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES

    architecture = "".join(config.architectures or ())
    if config.model_type in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        return _OPEN
    if architecture.endswith("ObjectDetection"):
        return _BOXES
    if architecture.endswith("Segmentation"):
        return _MASKS
    raise ValueError(f"it is a {architecture or config.model_type}, which neither detects nor segments")
