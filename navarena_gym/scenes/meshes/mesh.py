"""Triangles with their colours and labels, in the world's frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Texture:
    """A picture that is decoded only when `pixels` is called, so that a scan never has all of its own in memory."""

    height: int
    width: int
    pixels: Callable[[], np.ndarray]  # (height, width, 3) uint8, top row first
    repeats: bool = True  # Otherwise coordinates beyond 0..1 take the edge's colour.


@dataclass(frozen=True)
class Mesh:
    """Metres, Y up. A triangle is seen from the side on which its corners run counter-clockwise.

    Nothing is lit when drawn: a point's colour is its texel (white without a texture) times its vertex colour.
    """

    vertices: np.ndarray  # (V, 3) float32
    triangles: np.ndarray  # (T, 3) int32
    uvs: np.ndarray | None = None  # (V, 2) float32; (0, 0) is a texture's top left corner
    colors: np.ndarray | None = None  # (V, 3) uint8
    texture_ids: np.ndarray | None = None  # (T,) int32 into `textures`; -1 for none
    textures: Sequence[Texture] = ()
    semantic_ids: np.ndarray | None = None  # (T,) int32; 0 for unlabelled
