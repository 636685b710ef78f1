"""Encodes small pictures with layers whose stride equals their kernel. Each is one matrix product."""

import math
from collections.abc import Sequence

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn import functional

_MOST_CELLS_A_SIDE = 6


class PatchEncoder(nn.Module):
    """Turns pictures of one size, such as `rgb` and `depth`, into a grid of cells and then into one vector.

    A panorama's views count as channels. `grid` is the rows and columns of cells, each of `width` features, and
    `context_layers` 3x3 convolutions tell each about its neighbours.
    """

    def __init__(self, spaces: Sequence[Box], width: int, features: int, context_layers: int = 0) -> None:
        super().__init__()
        self._tops = [float(space.high.max()) for space in spaces]
        self._channels = [math.prod(space.shape) // math.prod(space.shape[-3:-1]) for space in spaces]
        channels = sum(self._channels)
        rows, columns = spaces[0].shape[-3:-1]
        self._patches: list[int] = []
        self.layers = nn.ModuleList()
        for patch, outputs in _layer_sizes(max(rows, columns), width):
            self._patches.append(patch)
            self.layers.append(nn.Linear(patch * patch * channels, outputs))
            rows, columns, channels = math.ceil(rows / patch), math.ceil(columns / patch), outputs
        self.grid = rows, columns
        self.context = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(context_layers))
        self.output = nn.Linear(rows * columns * width, features)
        for layer in (*self.layers, self.output):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)

    def cells(self, pictures: Sequence[Tensor]) -> Tensor:
        """Return (B, rows, columns, width) features for a batch of each of the pictures."""
        scaled = [_scaled(picture, top) for picture, top in zip(pictures, self._tops)]
        grid = torch.cat(scaled, dim=3) if len(scaled) > 1 else scaled[0]
        for patch, layer in zip(self._patches, self.layers):
            grid = layer(patches_of(grid, patch)).relu_()
        for layer in self.context:
            grid = (grid + layer(grid.movedim(3, 1)).movedim(1, 3)).relu_()
        return grid

    def first_columns(self, keys: Sequence[str]) -> list[tuple[str, int]]:
        """Return what the first layer's columns stand for, where its pictures are called `keys`."""
        pixels = range(self._patches[0] ** 2)
        return [(f"{key} {pixel}", channels) for pixel in pixels for key, channels in zip(keys, self._channels)]

    def forward(self, cells: Tensor) -> Tensor:
        """Return (B, features) for a result of `cells`."""
        return self.output(cells.flatten(1)).relu_()


def _layer_sizes(side: int, width: int) -> list[tuple[int, int]]:
    """Return each layer's patch size and outputs: patches of 4 pixels, then of 2 cells until the grid is small."""
    sizes, side = [(4, width // 2)], math.ceil(side / 4)
    while len(sizes) == 1 or side > _MOST_CELLS_A_SIDE:
        sizes.append((2, width))
        side = math.ceil(side / 2)
    return sizes


def _scaled(pictures: Tensor, top: float) -> Tensor:
    if pictures.dim() == 5:
        pictures = pictures.movedim(1, 3).flatten(3)
    if not pictures.is_floating_point():
        return pictures.float().mul_(4 / top).sub_(2)
    # The root spreads out near depths, which are those that matter.
    return pictures.mul(25 / top).sqrt_().sub_(2)


def patches_of(grid: Tensor, patch: int) -> Tensor:
    """Turn (B, rows, columns, C) into a coarser grid, each of whose cells holds a square of `patch` a side."""
    if grid.shape[1] % patch or grid.shape[2] % patch:
        grid = functional.pad(grid, (0, 0, 0, -grid.shape[2] % patch, 0, -grid.shape[1] % patch))
    count, rows, columns, channels = grid.shape
    blocks = grid.reshape(count, rows // patch, patch, columns // patch, patch * channels)
    return blocks.transpose(2, 3).flatten(3)
