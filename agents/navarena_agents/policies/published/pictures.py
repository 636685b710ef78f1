"""The observation transforms that stand between a camera and a published network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from navarena_agents.policies.published.saved_config import SavedConfig

Size = tuple[int, int]

# The section of a yacs config that holds each transform's settings.
_SECTIONS = {
    "ResizeShortestEdge": "resize_shortest_edge",
    "CenterCropper": "center_cropper",
    "CenterCropperPerSensor": "center_cropper_per_sensor",
}


class Resize(NamedTuple):
    """Scales a picture by averaging over areas. With `keeps_type`, colours are then rounded down again."""

    shortest_side: int
    keeps_type: bool = True

    def __call__(self, picture: Tensor) -> Tensor:
        scale = self.shortest_side / min(picture.shape[1:])
        size = [int(side * scale) for side in picture.shape[1:]]
        resized = functional.interpolate(picture[None].float(), size, mode="area")[0]
        return resized.to(picture.dtype) if self.keeps_type else resized


class Crop(NamedTuple):
    """Keeps the middle of a picture."""

    height: int
    width: int

    def __call__(self, picture: Tensor) -> Tensor:
        top, left = (max(side // 2 - kept // 2, 0) for side, kept in zip(picture.shape[1:], self, strict=True))
        return picture[:, top : top + self.height, left : left + self.width]


Transforms = Sequence[Resize | Crop]


def transformed(picture: Tensor, transforms: Transforms) -> Tensor:
    """Return a `picture` of the shape (height, width, channels) after `transforms`, with its channels first."""
    picture = picture.permute(2, 0, 1)
    for transform in transforms:
        picture = transform(picture)
    return picture


def transformed_size(size: Size, transforms: Transforms) -> Size:
    """Return the (height, width) that `transforms` give to a picture of that `size`."""
    _, height, width = transformed(torch.zeros(*size, 1), transforms).shape
    return height, width


def read_transforms(config: SavedConfig, camera: str) -> Transforms:
    """Return the transforms that a whole `config` applies to the pictures of a `camera`, in order."""
    if config.is_omegaconf:
        policy = config.section("habitat_baselines.rl.policy")
        if "obs_transforms" not in policy.names() and policy.sections():  # Since 0.3.0 each agent has its own policy.
            policy = policy.sections()[0]
        enabled = [(section.get("type"), section) for section in policy.section("obs_transforms").sections()]
    else:
        listed = config.section("rl.policy.obs_transforms")
        enabled = [(kind, listed.section(_SECTIONS.get(kind, kind))) for kind in listed.get("enabled_transforms", [])]

    transforms: list[Resize | Crop] = []
    for kind, section in enabled:
        if kind not in _SECTIONS:
            raise ValueError(f"it needs the observation transform {kind}")
        if camera not in section.get("trans_keys", [camera]):
            continue
        if kind == "ResizeShortestEdge":
            transforms.append(Resize(section.get("size")))
        elif kind == "CenterCropper":
            transforms.append(Crop(section.get("height"), section.get("width")))
        else:
            transforms.extend(Crop(*size) for name, size in section.get("sensor_crops") if name == camera)
    return transforms
