"""Triangles with their colours and labels, in the world's frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

Filter = Literal["linear", "nearest"]


class Filters(NamedTuple):
    """How a texture is sampled, as OpenGL and glTF define it. The default is trilinear filtering.

    Attributes:
        magnify: The filter where a texel covers more than a pixel.
        minify: The filter within one mipmap level, where a texel covers less than a pixel.
        mipmap: Whether to blend the two closest levels or take the nearest. With None, only the full picture is used.
    """

    magnify: Filter = "linear"
    minify: Filter = "linear"
    mipmap: Filter | None = "linear"


TRILINEAR = Filters()


class Mipmaps(NamedTuple):
    """The levels that a texture's file stores, the full picture first. No others are made for it.

    Attributes:
        sizes: The height and width of each.
        block_levels: How many of the first come as the blocks that `basis.py` describes.
        read: Yields them all, the others in the form of `Texture.pixels`.
    """

    sizes: tuple[tuple[int, int], ...]
    block_levels: int
    read: Callable[[], Iterator[np.ndarray]]


@dataclass(frozen=True)
class Texture:
    """A picture that is decoded only when `pixels` is called, so that a scan never has all of its own in memory.

    Args:
        height: The number of rows.
        width: The number of columns.
        pixels: Returns the picture as a (height, width, 3) `uint8` array, top row first.
        repeats: Whether coordinates beyond 0..1 repeat the picture. Otherwise they take the colour of its edge.
        filters: How the picture is sampled.
        mask: Returns a 2D array, of any size, that is false where the surface is cut out. With None it is whole.
        mipmaps: The levels that came with it. With None they are made from `pixels`.
    """

    height: int
    width: int
    pixels: Callable[[], np.ndarray]
    repeats: bool = True
    filters: Filters = TRILINEAR
    mask: Callable[[], np.ndarray] | None = None
    mipmaps: Mipmaps | None = None

    @property
    def whole(self) -> "Texture":
        """The same picture with nothing cut out."""
        return replace(self, mask=None)


@dataclass(frozen=True)
class Mesh:
    """A triangle mesh in metres, with Y up.

    A triangle is seen from the side on which its corners run counter-clockwise. Nothing is lit when it is drawn: a
    point's colour is its texel (white without a texture) times its vertex colour and its `light`.

    Args:
        vertices: (V, 3) `float32` positions.
        triangles: (T, 3) `int32` indices into `vertices`.
        uvs: (V, 2) `float32` texture coordinates, where (0, 0) is a texture's top left corner.
        colors: (V, 3) `uint8` vertex colours.
        texture_ids: (T,) `int32` indices into `textures`, or -1 for a triangle that has none.
        textures: The textures.
        semantic_ids: (T,) `int32` labels, or 0 for a triangle that has none.
        light: (V, 3) `float32` factors on the colour at each vertex, which may be above 1.
        instances: (T,) `int32` numbers of the objects that the triangles belong to, in a composed scene.
    """

    vertices: np.ndarray
    triangles: np.ndarray
    uvs: np.ndarray | None = None
    colors: np.ndarray | None = None
    texture_ids: np.ndarray | None = None
    textures: Sequence[Texture] = ()
    semantic_ids: np.ndarray | None = None
    light: np.ndarray | None = None
    instances: np.ndarray | None = None

    @property
    def lit_colors(self) -> np.ndarray | None:
        """The vertex colours times `light`, on the scale of 0..255, or None if it has neither."""
        if self.light is None:
            return self.colors
        return self.light * (np.float32(255) if self.colors is None else self.colors)
