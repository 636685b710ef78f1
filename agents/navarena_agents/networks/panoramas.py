"""Unrolls a panorama into one strip, with a column of cells for each heading of the waypoint action space."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from navarena_agents.networks.pictures import patches_of
from navarena_gym.core.errors import SettingError
from navarena_gym.core.waypoints import HEADINGS

ROWS, COLUMNS = 6, len(HEADINGS)  # Of cells. Straight ahead is the middle column, and left is to its left.
_CELL = 8  # Pixels a side.
_HIGHEST_SLOPE = 0.5  # The strip ends 27° above the horizon, since the ceiling says little.
_LOWEST_OBSTACLE, _HIGHEST_OBSTACLE = 0.2, 1.4
_FARTHEST_OBSTACLE = 10.0


class Optics(NamedTuple):
    """The protocol's cameras, which an observation space does not tell. `depth_range` is what 0 and 1 stand for."""

    hfov: float
    camera_height: float
    depth_range: Sequence[float]


class Strip(nn.Module):
    """Samples the views of a panorama at even turns, so that a column is the same angle wide in every direction.

    Args:
        views: The number of views.
        aspect: A view's height over its width.
        hfov: A view's horizontal field of view, in degrees.
        cell: The samples along each side of a cell.

    Attributes:
        slopes: (rows, 1), how far each row rises for a metre of depth.
        stretch: (columns,), the metres along the floor for a metre of depth.
    """

    slopes: Tensor
    stretch: Tensor

    def __init__(self, views: int, aspect: float, hfov: float, cell: int) -> None:
        super().__init__()
        if views * hfov < 360:
            raise SettingError(f"{views} views of {hfov:g}° leave gaps in the panorama: raise panorama_views")
        turns = (COLUMNS // 2 + 0.5 - (np.arange(COLUMNS * cell) + 0.5) / cell) / COLUMNS * views
        sideways, half_width = np.tan((turns - turns.round()) * math.tau / views), math.tan(math.radians(hfov) / 2)
        lowest = half_width * aspect
        highest = min(_HIGHEST_SLOPE, lowest)
        slopes = highest - (np.arange(ROWS * cell)[:, None] + 0.5) / (ROWS * cell) * (highest + lowest)
        self._views = turns.round().astype(int) % views
        self._down, self._across = 0.5 - slopes / lowest / 2, (0.5 - sideways / half_width / 2).clip(0, 0.9999)
        self.register_buffer("slopes", torch.tensor(slopes, dtype=torch.float32), persistent=False)
        self.register_buffer("stretch", torch.tensor(np.hypot(1, sideways), dtype=torch.float32), persistent=False)

    def forward(self, panoramas: Tensor) -> Tensor:
        """Return (B, rows, columns, C) for (B, views, height, width, C) of any height and width."""
        height, width = panoramas.shape[2:4]
        pixels = (self._views * height + (self._down * height).astype(int)) * width + (self._across * width).astype(int)
        indices = torch.as_tensor(pixels.ravel(), device=panoramas.device)
        return panoramas.flatten(1, 3).index_select(1, indices).unflatten(1, pixels.shape)


class Cells(NamedTuple):
    """What a `PanoramaEncoder` makes of a batch of panoramas.

    Attributes:
        features: (B, ROWS, COLUMNS, width).
        ranges: (B, ROWS, COLUMNS), the metres along the floor to what the middle of each cell shows.
        free: (B, COLUMNS, 2), the metres to the nearest obstacle: anywhere in each column, and in its middle.
    """

    features: Tensor
    ranges: Tensor
    free: Tensor


class PanoramaEncoder(nn.Module):
    """Convolutions over a strip of colour, depth and height above the floor.

    Args:
        space: The `panorama` observation.
        optics: Its cameras.
        width: The number of features of a cell.
        pretrained: Gives (B, rows, columns, features) for a batch of single views. Those are added to the cells.
    """

    def __init__(self, space: Box, optics: Optics, width: int, pretrained: nn.Module | None = None) -> None:
        super().__init__()
        self._optics, lens = optics, (space.shape[0], space.shape[1] / space.shape[2], optics.hfov)
        self.strip, self.coarse_strip = Strip(*lens, _CELL), Strip(*lens, 2)
        self.patches, self.fine = nn.Linear(5 * 4 * 4, width // 2), nn.Conv2d(width // 2, width // 2, 3, padding=1)
        self.merge = nn.Linear(width // 2 * 2 * 2, width)
        self.context = nn.ModuleList(nn.Conv2d(width, width, 3, padding=(1, gap), dilation=(1, gap)) for gap in (1, 2))
        self.norm, self.pretrained = nn.LayerNorm(width), pretrained
        if pretrained:
            self.adapter = nn.Linear(pretrained(torch.zeros(1, *space.shape[1:], dtype=torch.uint8)).shape[3], width)

    def forward(self, colors: Tensor, depths: Tensor) -> Cells:
        """Encode a batch of `panorama` and of `panorama_depth`."""
        nearest, farthest = self._optics.depth_range
        metres = self.strip(depths)[..., 0].mul_(farthest - nearest).add_(nearest)
        heights, ranges = self._optics.camera_height + self.strip.slopes * metres, metres * self.strip.stretch
        geometry = (ranges.sqrt().mul_(1.5).sub_(2), heights.clamp(-1, 3).sub_(1))
        planes = [patches_of(plane[..., None], 4) for plane in geometry]
        grid = self.patches(torch.cat([patches_of(self.strip(colors), 4).float().div_(64).sub_(2), *planes], dim=3))
        grid = self.merge(patches_of(_with_context(grid.relu(), self.fine), 2)).relu()
        if self.pretrained:
            seen = self.pretrained(colors.flatten(0, 1)).unflatten(0, colors.shape[:2])
            grid = grid + nn.functional.avg_pool2d(self.coarse_strip(self.adapter(seen)).movedim(3, 1), 2).movedim(1, 3)
        for layer in self.context:
            grid = _with_context(grid, layer)

        # A scan's holes have a depth of 0.
        blocks = (heights > _LOWEST_OBSTACLE) & (heights < _HIGHEST_OBSTACLE) & (metres > 0)
        free = ranges.where(blocks, _FARTHEST_OBSTACLE).amin(dim=1).unflatten(1, (COLUMNS, _CELL))
        middle = _CELL // 2
        free = torch.stack([free.amin(dim=2), free[..., middle - 1 : middle + 1].amin(dim=2)], dim=2)
        return Cells(self.norm(grid), ranges[:, middle::_CELL, middle::_CELL], free)


def _with_context(grid: Tensor, convolution: nn.Module) -> Tensor:
    """Channels stay last in memory throughout, which spares the convolution two copies."""
    return grid + convolution(grid.movedim(3, 1)).movedim(1, 3).relu()
