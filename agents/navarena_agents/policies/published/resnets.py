"""Residual networks (He et al., 2016), with the grouped convolutions of ResNeXt and squeeze-and-excitation gates.

How many blocks there are, how deep each is and which extras it has are all read from the tensors that are present.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from navarena_agents.policies.published.weights import Weights

_SMALLEST_VARIANCE = 0.01


class _Layer(NamedTuple):
    """A convolution and the normalisation after it."""

    convolution: Weights
    normalization: Weights
    stride: int = 1

    def __call__(self, maps: Tensor, groups: int) -> Tensor:
        return self.normalization.normalize(self.convolution.convolve(maps, self.stride), groups)


class _Block:
    def __init__(self, weights: Weights, stride: int) -> None:
        if "conv1.weight" in weights:  # The names of torchvision.
            pairs = [(f"conv{number}", f"bn{number}") for number in (1, 2, 3)]
        else:
            pairs = [(f"convs.{index}", f"convs.{index + 1}") for index in (0, 3, 6)]
        pairs = [pair for pair in pairs if f"{pair[0]}.weight" in weights]
        strided = pairs[-2]  # The first 3 x 3 convolution, in a block of two layers as in one of three.
        self._layers = [
            _Layer(weights / pair[0], weights / pair[1], stride if pair == strided else 1) for pair in pairs
        ]
        self._gate = weights / "se.excite" if "se.excite.0.weight" in weights else None
        self._projection = None
        if "downsample.0.weight" in weights:
            self._projection = _Layer(weights / "downsample.0", weights / "downsample.1", stride)

    def __call__(self, maps: Tensor, groups: int) -> Tensor:
        branch = self._layers[0](maps, groups)
        for layer in self._layers[1:]:
            branch = layer(branch.relu_(), groups)
        if self._gate:
            squeezed = (self._gate / 0).linear(branch.mean((2, 3))).relu_()
            branch *= (self._gate / 2).linear(squeezed).sigmoid_()[..., None, None]
        return branch.add_(self._projection(maps, groups) if self._projection else maps).relu_()


class ResNet:
    """Turns pictures of the shape (1, channels, height, width) into feature maps that are 32 times smaller."""

    def __init__(self, convolution: Weights, normalization: Weights, stages: Sequence[Weights]) -> None:
        width, self.channels = convolution["weight"].shape[:2]
        self._stem, self._groups = _Layer(convolution, normalization, stride=2), width // 2
        self._blocks = [
            _Block(stage / index, stride=2 if number > 0 and index == 0 else 1)
            for number, stage in enumerate(stages)
            for index in range(len(stage.children()))
        ]

    def __call__(self, pictures: Tensor) -> Tensor:
        maps = functional.max_pool2d(self._stem(pictures, self._groups).relu_(), 3, stride=2, padding=1)
        for block in self._blocks:
            maps = block(maps, self._groups)
        return maps


def imagenet_resnet(weights: Weights) -> ResNet:
    """Return the ResNet whose `weights` came from torchvision, with its parts either named or numbered."""
    if "conv1.weight" in weights:
        return ResNet(weights / "conv1", weights / "bn1", [weights / f"layer{number}" for number in (1, 2, 3, 4)])
    return ResNet(weights / 0, weights / 1, [weights / index for index in (4, 5, 6, 7)])


class NavigationEncoder:
    """The visual encoder of DD-PPO (Wijmans et al., 2020), which VLN-CE also uses for depth.

    It halves the picture, standardises it if statistics were saved, applies a ResNet with group normalisation, and
    compresses the result to about 2,048 numbers.
    """

    def __init__(self, weights: Weights) -> None:
        stages = [weights / f"backbone.layer{number}" for number in (1, 2, 3, 4)]
        self._resnet = ResNet(weights / "backbone.conv1.0", weights / "backbone.conv1.1", stages)
        self._compression = _Layer(weights / "compression.0", weights / "compression.1")
        self._statistics = weights / "running_mean_and_var"
        self.channels = self._resnet.channels

    def __call__(self, pictures: Tensor) -> Tensor:
        """Return (channels, height, width) features for `pictures` of the shape (channels, height, width)."""
        halved = functional.avg_pool2d(pictures[None], 2)
        if "_mean" in self._statistics:
            deviation = torch.sqrt(self._statistics["_var"].clamp(min=_SMALLEST_VARIANCE))
            halved = (halved - self._statistics["_mean"]) / deviation
        return self._compression(self._resnet(halved), groups=1).relu_()[0]
