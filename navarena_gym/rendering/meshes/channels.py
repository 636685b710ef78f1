"""Copies a finished tile into the pictures. Each pointer is to the tile's first pixel, and `width` is the picture's."""

import numpy as np

from navarena_gym.kernels.decorators import subroutine
from navarena_gym.kernels.memory import Pointer, advance
from navarena_gym.rendering.meshes.layout import Scene
from navarena_gym.rendering.meshes.tile import PITCH, Tile


@subroutine
def write_depth(tile: Tile, picture: Pointer, width: int) -> None:
    for row in range(tile.height):
        source, target = advance(tile.inverse_depth, row * PITCH), advance(picture, row * width)
        for column in range(tile.width):
            target[column] = np.float32(1) / source[column] if source[column] > 0 else np.float32(0)


@subroutine
def write_semantic(tile: Tile, scene: Scene, picture: Pointer, width: int) -> None:
    for row in range(tile.height):
        for column in range(tile.width):
            labelled = scene.has_labels and tile.inverse_depth[row * PITCH + column] > 0
            picture[row * width + column] = scene.labels[tile.triangles[row * PITCH + column]] if labelled else 0
