"""Turns a mesh into the one buffer that drawing reads. `layout.py` describes it."""

import functools
from collections.abc import Collection, Sequence
from typing import get_args

import numpy as np

from navarena_gym.kernels.packed import PackedArrays, PackedStream
from navarena_gym.kernels.simd import LANES
from navarena_gym.rendering.meshes import layout
from navarena_gym.rendering.meshes.gradients import fit_gradients
from navarena_gym.rendering.meshes.mipmaps import IN_BLOCKS, LEVELS_PER_TEXTURE, MAX_SIDE, plan_levels, stored_textures
from navarena_gym.rendering.meshes.tree import build_tree
from navarena_gym.scenes.meshes.mesh import Filter, Mesh, Texture

# Texture 0, for the triangles that have none.
_WHITE = Texture(1, 1, lambda: np.full((1, 1, 3), 255, np.uint8))
_TREE_OVERHEAD = 1.2  # Its nodes, and the lanes that its leaves do not fill.


def prepare_mesh(mesh: Mesh, colored: bool = True) -> PackedArrays:
    """Build the tree and the mipmaps that drawing a mesh needs.

    Args:
        mesh: The mesh. Its textures are decoded here, and triangles without area are dropped.
        colored: Whether colour will be drawn. Otherwise only the cut-outs of its textures are kept.

    Returns:
        One buffer that holds no pointers, so it can be stored and mapped at any address.

    Raises:
        ValueError: An array has the wrong shape or type, an index is out of range, or a vertex is not finite.
    """
    return stream_mesh(mesh, colored).loaded()


def stream_mesh(mesh: Mesh, colored: bool) -> PackedStream:
    """Like `prepare_mesh`, but each texture is decoded only when the stream comes to it."""
    _check_mesh(mesh)
    textures = _textures_of(mesh, colored)
    levels, texel_bytes = plan_levels(textures)
    with np.errstate(over="ignore", invalid="ignore"):  # Drawing copes with the infinities of absurd coordinates.
        sections = _triangle_sections(mesh, textured=len(textures) > 1)
    sections[layout.LEVELS] = levels
    if (levels[..., -1] & IN_BLOCKS).any():
        sections[layout.HAS_BLOCKS] = np.ones(1, np.uint8)
    arrays = [sections.get(index, np.empty(0, np.uint8)) for index in range(layout.TEXELS)]
    return PackedStream(arrays, texel_bytes, functools.partial(stored_textures, textures))


def estimate_bytes(mesh: Mesh, colored: bool) -> int:
    """Return about how large `prepare_mesh` will make a mesh, without doing its work."""
    textures = _textures_of(mesh, colored)
    words = layout.PACKET_WORDS / LANES + layout.SURFACE_WORDS * (len(textures) > 1)
    words += layout.COLOR_WORDS * (mesh.colors is not None or mesh.light is not None)
    words += (mesh.semantic_ids is not None) + (mesh.instances is not None)
    return int(len(mesh.triangles) * 4 * words * _TREE_OVERHEAD) + plan_levels(textures)[1]


def erase_instances(prepared: PackedArrays, instances: Collection[int]) -> None:
    """Take the triangles of some `instances` out of a prepared mesh, in place. Its tree stays as it is."""
    packets, lanes = np.divmod(
        np.flatnonzero(np.isin(prepared.section(layout.INSTANCES, np.int32), [*instances])), LANES
    )
    prepared.section(layout.PACKETS, np.float32).reshape(-1, 9, LANES)[packets, :, lanes] = np.nan


def _textures_of(mesh: Mesh, colored: bool) -> list[Texture]:
    return [_WHITE, *(mesh.textures if colored and mesh.uvs is not None and mesh.texture_ids is not None else ())]


def _triangle_sections(mesh: Mesh, textured: bool) -> dict[int, np.ndarray]:
    corners = np.asarray(mesh.vertices, np.float32).take(mesh.triangles, axis=0)
    kept = np.flatnonzero(_has_area(corners))
    tree = build_tree(corners.take(kept, axis=0))
    triangles = kept[tree.slots]
    corners, vertex_ids = corners.take(triangles, axis=0), mesh.triangles.take(triangles, axis=0)
    corners[tree.slots < 0] = np.nan
    sections = {layout.NODES: tree.nodes, layout.PACKETS: corners.reshape(-1, LANES, 9).transpose(0, 2, 1)}
    if textured and mesh.uvs is not None and mesh.texture_ids is not None:
        surfaces = sections[layout.SURFACES] = _gradients(corners, vertex_ids, mesh.uvs, layout.SURFACE_WORDS)
        texture_numbers = mesh.texture_ids[triangles].astype(np.int32) + 1
        surfaces.view(np.int32)[:, layout.LEVEL_COLUMN] = texture_numbers * LEVELS_PER_TEXTURE
    if (colors := mesh.lit_colors) is not None:
        sections[layout.COLORS] = _gradients(corners, vertex_ids, colors / np.float32(255), layout.COLOR_WORDS)
    if mesh.uvs is not None and mesh.texture_ids is not None:
        mask_starts, masks = _packed_masks(mesh.textures)
        if mask_starts.any():
            cutouts = np.zeros((len(triangles), layout.CUTOUT_WORDS), np.float32)
            cutouts[:, : layout.MASK_COLUMN] = mesh.uvs.take(vertex_ids, axis=0).reshape(-1, layout.MASK_COLUMN)
            cutouts.view(np.int32)[:, layout.MASK_COLUMN] = mask_starts[mesh.texture_ids[triangles]]
            sections |= {layout.CUTOUTS: cutouts, layout.MASKS: masks}
    if mesh.semantic_ids is not None:
        sections[layout.LABELS] = mesh.semantic_ids[triangles].astype(np.int32)
    if mesh.instances is not None:
        sections[layout.INSTANCES] = mesh.instances[triangles].astype(np.int32)
    return sections


def _packed_masks(textures: Sequence[Texture]) -> tuple[np.ndarray, np.ndarray]:
    """Where each texture's mask starts, with a last 0 for the texture id -1, and the words of all the masks."""
    starts, words = np.zeros(len(textures) + 1, np.int32), [np.zeros(1, np.int32)]
    for number, texture in enumerate(textures):
        if texture.mask and not (opaque := texture.mask()).all():
            bits = np.packbits(np.append(opaque, np.zeros(-opaque.size % 32, bool)), bitorder="little")
            starts[number] = sum(map(len, words))
            words += [np.array([*opaque.shape[::-1], texture.repeats], np.int32), bits.view(np.int32)]
    return starts, np.concatenate(words)


def _has_area(corners: np.ndarray) -> np.ndarray:
    by_axis = corners.transpose(1, 2, 0)
    a, b = (np.subtract(by_axis[corner], by_axis[0], dtype=np.float64, order="C") for corner in (1, 2))
    return (a[1] * b[2] != a[2] * b[1]) | (a[2] * b[0] != a[0] * b[2]) | (a[0] * b[1] != a[1] * b[0])


def _gradients(corners: np.ndarray, vertex_ids: np.ndarray, values: np.ndarray, words: int) -> np.ndarray:
    table = np.empty((len(corners), words), np.float32)
    fit_gradients(corners, np.array(vertex_ids, np.uint32, order="C"), np.array(values, np.float32, order="C"), table)
    return table


def _check_mesh(mesh: Mesh) -> None:
    vertex_count, triangle_count = len(mesh.vertices), len(mesh.triangles)
    for name, shape, kind in (
        ("vertices", (vertex_count, 3), np.floating),
        ("triangles", (triangle_count, 3), np.integer),
        ("uvs", (vertex_count, 2), np.floating),
        ("colors", (vertex_count, 3), np.uint8),
        ("texture_ids", (triangle_count,), np.integer),
        ("semantic_ids", (triangle_count,), np.integer),
        ("light", (vertex_count, 3), np.floating),
        ("instances", (triangle_count,), np.integer),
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
        filters = texture.filters
        if not {filters.magnify, filters.minify, filters.mipmap or "linear"} <= set(get_args(Filter)):
            raise ValueError(f"a texture's filters must be 'linear' or 'nearest', not {filters}")


def _check_indices(name: str, indices: np.ndarray, least: int, most: int) -> None:
    if indices.size and not least <= indices.min() <= indices.max() <= most:
        raise ValueError(f"the mesh's {name} must lie in {least}..{most}, not {indices.min()}..{indices.max()}")
