"""Turns a mesh into the one buffer that drawing reads. `layout.py` describes it."""

import numpy as np

from navarena_gym.core.packed import PackedArrays
from navarena_gym.core.simd import LANES
from navarena_gym.rendering import layout
from navarena_gym.rendering.mipmaps import MAX_SIDE, plan_levels, store_textures
from navarena_gym.rendering.tree import build_tree
from navarena_gym.scenes.mesh import Mesh, Texture

# Texture 0, for the triangles that have none.
_WHITE = Texture(1, 1, lambda: np.full((1, 1, 3), 255, np.uint8))


def prepare_mesh(mesh: Mesh) -> PackedArrays:
    """Everything that drawing needs, in a buffer that works at any address. Raises ValueError for a malformed mesh."""
    _check_mesh(mesh)
    textured = mesh.uvs is not None and mesh.texture_ids is not None and len(mesh.textures) > 0
    textures = [_WHITE, *(mesh.textures if textured else ())]
    levels, texel_bytes = plan_levels(textures)
    with np.errstate(over="ignore", invalid="ignore"):  # Drawing copes with the infinities of absurd coordinates.
        sections = _triangle_sections(mesh, textured)
    sections[layout.LEVELS] = levels
    sizes = [sections[index].nbytes if index in sections else 0 for index in range(layout.TEXELS)]
    packed = PackedArrays.empty([*sizes, texel_bytes])
    while sections:  # Each is freed before the textures take their memory.
        index, array = sections.popitem()
        packed.section(index, array.dtype).reshape(array.shape)[:] = array
    store_textures(textures, levels, packed.section(layout.TEXELS, np.uint8))
    return packed


def _triangle_sections(mesh: Mesh, textured: bool) -> dict[int, np.ndarray]:
    corners = np.asarray(mesh.vertices, np.float32).take(mesh.triangles, axis=0)
    kept = np.flatnonzero(_has_area(corners))
    tree = build_tree(corners.take(kept, axis=0))
    triangles = kept[tree.slots]
    corners, vertex_ids = corners.take(triangles, axis=0), mesh.triangles.take(triangles, axis=0)
    corners[tree.slots < 0] = np.nan
    sections = {layout.NODES: tree.nodes, layout.PACKETS: corners.reshape(-1, LANES, 9).transpose(0, 2, 1)}
    if textured or mesh.colors is not None:
        surfaces = sections[layout.SURFACES] = np.zeros((len(triangles), layout.SURFACE_WORDS), np.float32)
        surfaces[:, :9] = _first_corner_and_edges(corners)
        if textured and mesh.uvs is not None and mesh.texture_ids is not None:
            surfaces[:, [9, 10, 12, 13, 14, 15]] = _first_corner_and_edges(mesh.uvs.take(vertex_ids, axis=0))
            surfaces.view(np.int32)[:, 11] = mesh.texture_ids[triangles].astype(np.int32) + 1
    if mesh.colors is not None:
        colors = sections[layout.COLORS] = np.zeros((len(triangles), layout.COLOR_WORDS, 4), np.uint8)
        colors[:, :3, :3] = mesh.colors.take(vertex_ids, axis=0)
    if mesh.semantic_ids is not None:
        sections[layout.LABELS] = mesh.semantic_ids[triangles].astype(np.int32)
    return sections


def _has_area(corners: np.ndarray) -> np.ndarray:
    edges = [np.subtract(corners[:, corner], corners[:, 0], dtype=np.float64) for corner in (1, 2)]
    return np.any(np.cross(*edges), axis=1)


def _first_corner_and_edges(corners: np.ndarray) -> np.ndarray:
    return np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]])


def _check_mesh(mesh: Mesh) -> None:
    vertex_count, triangle_count = len(mesh.vertices), len(mesh.triangles)
    for name, shape, kind in (
        ("vertices", (vertex_count, 3), np.floating),
        ("triangles", (triangle_count, 3), np.integer),
        ("uvs", (vertex_count, 2), np.floating),
        ("colors", (vertex_count, 3), np.uint8),
        ("texture_ids", (triangle_count,), np.integer),
        ("semantic_ids", (triangle_count,), np.integer),
    ):
        array = getattr(mesh, name)
        if array is not None and (array.shape != shape or not np.issubdtype(array.dtype, kind)):
            raise ValueError(
                f"the mesh's {name} must be {kind.__name__} of shape {shape}, not {array.dtype} of {array.shape}"
            )
    if not (np.abs(mesh.vertices) <= np.finfo(np.float32).max).all():
        raise ValueError("the mesh's vertices must be finite")
    _check_indices("triangles", mesh.triangles, 0, vertex_count - 1)
    if mesh.texture_ids is not None:
        _check_indices("texture_ids", mesh.texture_ids, -1, len(mesh.textures) - 1)
    for texture in mesh.textures:
        if not (1 <= texture.width <= MAX_SIDE and 1 <= texture.height <= MAX_SIDE):
            raise ValueError(f"a texture's sides must be 1 to {MAX_SIDE}, not {texture.width} by {texture.height}")


def _check_indices(name: str, indices: np.ndarray, least: int, most: int) -> None:
    if indices.size and not least <= indices.min() <= indices.max() <= most:
        raise ValueError(f"the mesh's {name} must lie in {least}..{most}, not {indices.min()}..{indices.max()}")
