"""Copies a finished tile into the pictures. Each pointer is to the tile's first pixel, and `width` is the picture's."""

import numpy as np

from navarena_gym.core.kernels import subroutine
from navarena_gym.rendering.layout import Scene
from navarena_gym.rendering.memory import Pointer, advance
from navarena_gym.rendering.tile import NOTHING, PITCH, Tile


@subroutine
def write_rgb(tile: Tile, colors: Pointer, picture: Pointer, width: int) -> None:
    for row in range(tile.height):
        source, target = advance(colors, row * PITCH), advance(picture, 3 * row * width)
        for column in range(tile.width):
            color = source[column]
            target[3 * column], target[3 * column + 1], target[3 * column + 2] = color, color >> 8, color >> 16


@subroutine
def write_depth(tile: Tile, least: float, most: float, unit: float, picture: Pointer, width: int) -> None:
    for row in range(tile.height):
        source, target = advance(tile.depths, row * PITCH), advance(picture, row * width)
        for column in range(tile.width):
            depth = source[column] if source[column] < np.float32(np.inf) else np.float32(0)
            depth = depth if depth > least else least
            target[column] = ((depth if depth < most else most) - least) / unit


@subroutine
def write_semantic(tile: Tile, scene: Scene, picture: Pointer, width: int) -> None:
    for row in range(tile.height):
        source, target = advance(tile.triangles, row * PITCH), advance(picture, row * width)
        for column in range(tile.width):
            target[column] = scene.labels[source[column]] if scene.has_labels and source[column] != NOTHING else 0
