"""Averages textures over the areas that splats stand for."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from navarena_gym.scenes.meshes.mesh import Texture
from navarena_gym.scenes.meshes.parts import group_rows


def mean_texels(
    textures: Sequence[Texture], texture_ids: np.ndarray, uvs: np.ndarray, uv_sizes: np.ndarray
) -> np.ndarray:
    """(N, 3) from 0 to 1, white without a texture. Each is read from a copy whose texels are about `uv_sizes` wide."""
    colors = np.ones((len(uvs), 3), np.float32)
    for number, users in group_rows(texture_ids):
        if number < 0:
            continue
        texture = textures[number]
        image = Image.fromarray(texture.pixels())
        texels = (uv_sizes[users] * (texture.width * texture.height) ** 0.5).clip(1, max(image.size))
        for level, members in group_rows(np.rint(np.log2(texels)).astype(np.int8)):
            size = max(image.width >> level, 1), max(image.height >> level, 1)
            pixels = np.asarray(image.resize(size, Image.Resampling.BOX))
            colors[users[members]] = _bilinear(pixels, texture.repeats, uvs[users[members]])
    return colors


def _bilinear(pixels: np.ndarray, repeats: bool, uvs: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    bordered = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "wrap" if repeats else "edge").reshape(-1, 3)
    u, v = (uvs - np.floor(uvs) if repeats else uvs.clip(0, 1)).T
    (across, left), (down, top) = np.modf(u * width + 0.5), np.modf(v * height + 0.5)
    first = top.astype(np.int64) * (width + 2) + left.astype(np.int64)
    total = np.zeros((3, len(uvs)), np.float32)
    for row, row_weight in (first, 1 - down), (first + width + 2, down):
        for texel, weight in (row, 1 - across), (row + 1, across):
            total += np.ascontiguousarray(bordered.take(texel, axis=0).T) * (row_weight * weight)
    return total.T / 255
