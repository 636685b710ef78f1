"""Moves a mesh's vertex colours into its textures, for renderers that ignore them."""

import functools

import numpy as np
from PIL import Image

from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.meshes.parts import group_rows

_PAGE_SIDE = 1024
_TEXELS_A_METRE = 80
_SMALLEST_CELL, _LARGEST_CELL = 2, 256


def with_colors_in_textures(mesh: Mesh) -> Mesh:
    """Each triangle gets a cell of its own in an atlas. Cells have sides that are powers of two, so mipmaps hold."""
    if mesh.colors is None and mesh.light is None:
        return mesh
    triangles = _widest_corner_first(mesh)
    corners = mesh.vertices[triangles]
    texture_ids = np.full(len(triangles), -1) if mesh.texture_ids is None or mesh.uvs is None else mesh.texture_ids
    texels = np.linalg.norm(corners[:, 1:] - corners[:, :1], axis=2) * _TEXELS_A_METRE * (texture_ids >= 0)[:, None]
    sizes = 2 ** np.log2((texels + 1).clip(_SMALLEST_CELL, _LARGEST_CELL)).round().astype(int)
    sampler = _CellSampler(mesh, triangles, texture_ids)
    uvs, page_ids = np.empty((len(triangles), 3, 2), np.float32), np.empty(len(triangles), np.int32)
    pages: list[Texture] = []
    for _, alike in group_rows(sizes @ (1, 2 * _LARGEST_CELL)):
        width, height = sizes[alike[0]].tolist()
        across, a_page = _PAGE_SIDE // width, _PAGE_SIDE**2 // (width * height)
        for first in range(0, len(alike), a_page):
            rows = alike[first : first + a_page]
            down = 1 << (-(-len(rows) // across) - 1).bit_length()
            cells = np.resize(sampler.cells(rows, width, height), (down, across, height, width, 3))
            page = cells.swapaxes(1, 2).reshape(down * height, _PAGE_SIDE, 3)
            origins = np.column_stack(np.divmod(np.arange(len(rows)), across)[::-1]) * (width, height)
            left, top = _margin(width), _margin(height)
            inside = np.array([(left, top), (width - left, top), (left, height - top)])
            uvs[rows], page_ids[rows] = (origins[:, None] + inside) / page.shape[1::-1], len(pages)
            pages.append(Texture(len(page), _PAGE_SIDE, page.view, repeats=False))
    numbered = np.arange(triangles.size, dtype=np.int32).reshape(-1, 3)
    return Mesh(corners.reshape(-1, 3), numbered, uvs.reshape(-1, 2), None, page_ids, pages, mesh.semantic_ids)


def _margin(side: int) -> float:
    """Keeps the next cell out of a triangle's texels in the first few mipmaps."""
    return max(0.5, side / 8)


def _along_an_edge(side: int) -> np.ndarray:
    return (np.arange(side) + 0.5 - _margin(side)) / (side - 2 * _margin(side))


def _widest_corner_first(mesh: Mesh) -> np.ndarray:
    corners = mesh.vertices[mesh.triangles]
    opposite = np.linalg.norm(np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1), axis=2)
    return np.take_along_axis(mesh.triangles, (opposite.argmax(axis=1)[:, None] + np.arange(3)) % 3, axis=1)


class _CellSampler:
    def __init__(self, mesh: Mesh, triangles: np.ndarray, texture_ids: np.ndarray) -> None:
        self._mesh, self._triangles, self._texture_ids = mesh, triangles, texture_ids
        self._colors = np.asarray(mesh.lit_colors)
        self._level = functools.cache(self._shrunk)

    def cells(self, rows: np.ndarray, width: int, height: int) -> np.ndarray:
        """The colours of each triangle's plane, over the parallelogram that its first two edges span."""
        across, down = np.meshgrid(_along_an_edge(width), _along_an_edge(height))
        weights = np.stack([1 - across - down, across, down], axis=-1).reshape(-1, 3).astype(np.float32)
        mesh, vertex_ids = self._mesh, self._triangles[rows]
        colors = weights @ self._colors[vertex_ids].astype(np.float32)
        for texture_id, some in group_rows(self._texture_ids[rows]):
            if texture_id >= 0 and mesh.uvs is not None:
                colors[some] *= self._texels(texture_id, mesh.uvs[vertex_ids[some]], weights, (width, height)) / 255
        return colors.round().clip(0, 255).astype(np.uint8)

    def _texels(self, texture_id: int, uvs: np.ndarray, weights: np.ndarray, cell: tuple[int, int]) -> np.ndarray:
        texture = self._mesh.textures[texture_id]
        steps = np.linalg.norm((uvs[:, 1:] - uvs[:, :1]) * (texture.width, texture.height), axis=2) / cell
        texels = np.empty((len(uvs), len(weights), 3), np.float32)
        for level, some in group_rows(np.log2(steps.max(axis=1).clip(1, texture.width)).round().astype(int)):
            pixels = self._level(texture_id, level)
            size = np.array(pixels.shape[1::-1])
            places = np.floor(weights @ uvs[some] * size).astype(int)
            places = places % size if texture.repeats else places.clip(0, size - 1)
            texels[some] = pixels[places[..., 1], places[..., 0]]
        return texels

    def _shrunk(self, texture_id: int, level: int) -> np.ndarray:
        return np.asarray(Image.fromarray(self._mesh.textures[texture_id].pixels()).reduce(1 << level))
