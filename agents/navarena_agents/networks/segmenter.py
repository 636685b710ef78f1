"""A small U-Net that names the category at every other pixel of an RGB-D picture."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

STRIDE = 2  # Of the answer, in pixels of the picture.
COARSEST_STRIDE = 16  # The sides of a picture are multiples of this.


class Segmenter(nn.Module):
    """Labels pictures by their colour and their shape.

    Args:
        categories: The number of categories, with the background.
        widths: The number of channels at a half, a quarter, an eighth and a sixteenth of the picture's size.
    """

    def __init__(self, categories: int, widths: Sequence[int] = (32, 48, 80, 112)) -> None:
        super().__init__()
        finer, coarser = widths[:-1], widths[1:]
        self.stem = _Layer(8, widths[0], stride=2)
        self.down = nn.ModuleList(_Layer(fine, coarse, stride=2) for fine, coarse in zip(finer, coarser))
        self.encode = nn.ModuleList(_Layer(width, width) for width in coarser)
        self.up = nn.ModuleList(_Layer(coarse, fine, size=1) for fine, coarse in zip(finer, coarser))
        # The finest level has no layer of its own, which would cost as much as a third of the network.
        self.decode = nn.ModuleList(_Layer(width, width) for width in finer[1:])
        self.head = nn.Linear(widths[0], categories)
        self.to(memory_format=torch.channels_last)

    def forward(self, rgb: Tensor, depth: Tensor, height: Tensor) -> Tensor:
        """Return logits of the shape (batch, rows / 2, columns / 2, categories).

        Args:
            rgb: (batch, rows, columns, 3), from 0 to 255.
            depth: (batch, rows, columns), in metres.
            height: How far each pixel's point lies above the feet, in metres.
        """
        levels = [self.stem(_features(rgb, depth, height))]
        for down, encode in zip(self.down, self.encode):
            cells = down(levels[-1])
            levels.append(cells + encode(cells))
        cells = levels.pop()
        for level in reversed(range(len(levels))):
            cells = levels[level] + functional.interpolate(self.up[level](cells), scale_factor=2.0)
            if level:
                cells = cells + self.decode[level - 1](cells)
        return self.head(cells.permute(0, 2, 3, 1))

    @torch.inference_mode()
    def probability_of(self, category: int, rgb: np.ndarray, depth: np.ndarray, height: np.ndarray) -> np.ndarray:
        """Return the probability of the `category` with that number in one picture, which is as for `forward`."""
        logits = self(*(torch.from_numpy(picture)[None] for picture in (rgb, depth, height)))[0]
        return logits.softmax(-1)[..., category].numpy()

    def freeze(self) -> "Segmenter":
        """Fold the normalisation into the weights, which is quicker to run and can no longer be trained."""
        for layer in list(self.eval().modules()):
            if isinstance(layer, _Layer):
                layer.convolution, layer.norm = fuse_conv_bn_eval(layer.convolution, layer.norm), nn.Identity()
        return self.requires_grad_(False)


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, cells: Tensor) -> Tensor:
        return self.norm(self.convolution(cells)).relu_()


def _features(rgb: Tensor, depth: Tensor, height: Tensor) -> Tensor:
    """Colour, distance, height, the slope of the distance along each axis, and ones, which mark the picture's edge."""
    features, distance = depth.new_zeros((*depth.shape, 8)), depth.clamp(min=0.1).log()
    features[..., :3] = rgb / 64 - 2
    features[..., 3], features[..., 4], features[..., 7] = 2 * distance - 1.4, (2 * height - 1.5).clamp(-3, 3), 1
    features[:, :, 1:, 5] = (30 * distance.diff(dim=2)).clamp(-2, 2)
    features[:, 1:, :, 6] = (30 * distance.diff(dim=1)).clamp(-2, 2)
    return features.permute(0, 3, 1, 2)
