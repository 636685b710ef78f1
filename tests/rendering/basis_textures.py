"""The files in basis/ hold 24 by 24 pixels of noise, as basisu 1.16.4 encodes them. All but one have mipmaps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from navarena_gym.scenes.meshes.basis import BasisImage
from navarena_gym.scenes.meshes.sources import Span
from navarena_gym.scenes.meshes.textures import open_texture
from rendering.stages import painted, room, texture_of

FOLDER = Path(__file__).parent / "basis"
NAMES = ["flipped.basis", "plain.ktx2", "uastc.ktx2", "one-level.basis"]


def basis_texture(name):
    pytest.importorskip("opengl_basisu")
    return open_texture(FOLDER, name, Span.whole(FOLDER / name))


def transcoded_levels(name):
    image = BasisImage(FOLDER, (FOLDER / name).read_bytes())
    return [image.rgba(level)[..., :3] for level in range(len(image.sizes))]


def as_texels(name):
    """The same texture, with every level decoded by the transcoder."""
    texture, levels = basis_texture(name), transcoded_levels(name)
    return replace(texture, mipmaps=texture.mipmaps._replace(block_levels=0, read=levels.__iter__))


def mixed_room(texture):
    """Has `texture` repeating and clamped, beside a plain one and none."""
    generator = np.random.default_rng(0)
    textures = [texture, replace(texture, repeats=False), texture_of(generator.integers(0, 256, (8, 8, 3)))]
    return replace(painted(room(generator), generator, tinted=False), textures=textures)
