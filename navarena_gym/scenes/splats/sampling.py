"""Covers a mesh with flat Gaussians.

Each face is cut into rows that stand upright on its base, and each row into cells. A cell becomes one splat, as long
and as wide as the cell is, so a table leg gets narrow ones.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import check_count
from navarena_gym.navmesh.layout import expand_counts
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.meshes.parts import group_rows
from navarena_gym.scenes.splats.cloud import MAX_SPLATS, Splats, quaternions_of
from navarena_gym.scenes.splats.faces import Faces, find_covers, find_faces

# A splat's standard deviation, in cells. Less lets light through where four cells meet, and more blurs.
_SPREAD = 0.7
# Splats reach about half a cell beyond their own. At a ridge, where that would show, the cells keep this far back.
_SETBACK = 0.4
_THICKNESS = 0.01  # Of a splat's width.
_THICKEST_COVER = 0.06  # Metres: a rug, a picture or a blanket.
_LEAST_PER_FACE = 2
_POSITION, _COLOR, _UV = slice(0, 3), slice(3, 6), slice(6, 8)  # Columns of what is interpolated.


class _Rows(NamedTuple):
    faces: np.ndarray  # (R,)
    bottoms: np.ndarray  # (R, 8) position, colour and uv
    rises: np.ndarray  # (R, 8) from there to the top
    widths: np.ndarray  # (R,)
    setbacks: np.ndarray  # (2, R) at the bottom and the top, in cells


def splats_from_mesh(mesh: Mesh, count: int, seed: int = 0) -> Splats:
    """Cover a mesh's surface with `count` opaque splats, in the mesh's frame.

    There are at least two for each face, which is a triangle or two that make a rectangle, since fewer would leave
    holes. `seed` decides only which of equal rows get a spare splat.
    """
    check_count("count", count, most=MAX_SPLATS)
    if not np.isfinite(mesh.vertices).all():
        raise ValueError("the mesh's vertices must be finite")
    faces = find_faces(mesh)
    if not len(faces.corners):
        raise ValueError("the mesh has no triangle with any area")
    count = max(count, _LEAST_PER_FACE * len(faces.corners))
    corners = _vertex_values(mesh)[faces.corners]
    points = corners[:, :, _POSITION].astype(np.float64)
    axes, lengths, heights, peaks = _measure(points)
    mean_heights = heights * np.where(faces.pointed, 0.5, 1.0)
    _, spacing = _bracket(
        lambda size: (_pieces(lengths, size) * _pieces(mean_heights, size)).sum(),
        count,
        max(lengths.max(), heights.max()),
    )
    rows = _cut_rows(faces, corners, lengths, peaks, _pieces(lengths, spacing).astype(np.int64))
    owners, values, sizes = _cut_cells(rows, count, seed)
    rotations = quaternions_of(axes).astype(np.float32).take(owners, axis=0)

    # A splat that is covered joins its cover. Taking it away would leave gaps round the cover's edge.
    wide = np.flatnonzero(np.minimum(lengths, heights) >= spacing)
    covered, covers, places = find_covers(values[:, _POSITION], owners, points, wide, min(2 * spacing, _THICKEST_COVER))
    owners[covered], values[covered] = covers, _values_at(corners[covers], faces.pointed[covers], *places.T)

    triangles = faces.triangles[owners]
    colors = values[:, _COLOR].copy()
    if mesh.uvs is not None and mesh.texture_ids is not None:
        uv_sizes = _uv_per_metre(corners, lengths * heights)[owners] * np.sqrt(sizes[0]) * np.sqrt(sizes[1])
        colors *= _mean_texels(mesh.textures, mesh.texture_ids[triangles], values[:, _UV], uv_sizes)
    return Splats(
        values[:, _POSITION].copy(),
        _SPREAD * np.column_stack([*sizes, _THICKNESS * np.minimum(*sizes)]),
        rotations,
        np.ones(count, np.float32),
        colors,
        semantic_ids=None if mesh.semantic_ids is None else mesh.semantic_ids[triangles].astype(np.int32),
    )


def _vertex_values(mesh: Mesh) -> np.ndarray:
    values = np.ones((len(mesh.vertices), _UV.stop), np.float32)
    values[:, _POSITION] = mesh.vertices
    if mesh.colors is not None:
        values[:, _COLOR] = mesh.colors / 255
    if mesh.uvs is not None:
        values[:, _UV] = np.nan_to_num(mesh.uvs, posinf=0, neginf=0)
    return values


def _measure(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each face's axes as columns, its length and height, and how far along its base its last corner stands."""
    bases, sides = points[:, 1] - points[:, 0], points[:, 3] - points[:, 0]
    normals = np.cross(bases, sides)
    lengths, areas = np.linalg.norm(bases, axis=1), np.linalg.norm(normals, axis=1).clip(1e-300)
    along, out = bases / lengths[:, None], normals / areas[:, None]
    axes = np.stack([along, np.cross(out, along), out], axis=2)
    return axes, lengths, areas / lengths, (along * sides).sum(axis=1) / lengths


def _pieces(lengths: np.ndarray, size: float) -> np.ndarray:
    return np.maximum(np.rint(lengths / size), 1)


def _bracket(total_at: Callable[[float], float], count: int, longest: float) -> tuple[float, float]:
    """Two nearly equal cell sizes: one that gives more than `count` cells, and one that does not."""
    fine, coarse = float(longest) / (count + 1), float(longest)
    for _ in range(16):
        middle = (fine * coarse) ** 0.5
        fine, coarse = (middle, coarse) if total_at(middle) > count else (fine, middle)
    return fine, coarse


def _share_out(heights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """How many cells each row gets, so that they are about equally high and add up to `count`."""
    sizes = _bracket(lambda size: _pieces(heights, size).sum(), count, heights.max())
    more, fewer = (_pieces(heights, size).astype(np.int64) for size in sizes)
    candidates = np.arange(len(heights)).repeat(more - fewer)
    chosen = np.roll(candidates, PortableRandom("splats", seed).integer(0, len(candidates)))[: count - fewer.sum()]
    return fewer + np.bincount(chosen, minlength=len(heights))


def _numbered(counts: np.ndarray) -> np.ndarray:
    """0 to count - 1 for each count, end to end."""
    return expand_counts(counts)[1].astype(np.float32)


def _cut_rows(faces: Faces, corners: np.ndarray, lengths: np.ndarray, peaks: np.ndarray, counts: np.ndarray) -> _Rows:
    owners = np.arange(len(counts)).repeat(counts)
    pointed = faces.pointed[owners]
    base, end, top, start = (np.float32(_SETBACK) * faces.ridges[owners]).T
    row_shares = 1 / (counts[owners] + np.where(pointed, 0, start + end))
    along = (_numbered(counts) + 0.5 + np.where(pointed, 0, start)) * row_shares

    # A rectangle's rows end on its top; a triangle's on the side before its peak or the one after it.
    peak = peaks[owners].clip(1e-6, 1 - 1e-6)
    rising = along < peak
    top_from = np.where(pointed, np.where(rising, 0, 1), 3)
    top_share = np.where(pointed, np.where(rising, along / peak, (1 - along) / (1 - peak)), along)
    # A triangle of few rows would stand far out of its outline if they kept their full size.
    fullness = np.where(pointed, 1 - 0.3 / counts[owners] ** 2, 1)
    bottoms = _between(corners[owners, 0], corners[owners, 1], along)
    tops = _between(corners[owners, top_from], corners[owners, 2], top_share)
    rises = (tops - bottoms) * fullness[:, None].astype(np.float32)
    setbacks = np.array([base, np.where(pointed & rising, start, top)])
    return _Rows(owners, bottoms, rises, lengths[owners] * row_shares * fullness, setbacks)


def _cut_cells(rows: _Rows, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's face, the values at its middle, and (2, N) its width and height."""
    heights = np.linalg.norm(rows.rises[:, _POSITION].astype(np.float64), axis=1)
    cells = _share_out(heights, count, seed)
    shares = 1 / (cells + rows.setbacks.sum(axis=0))
    steps = rows.rises * shares[:, None].astype(np.float32)
    values = steps.repeat(cells, axis=0)
    values *= _numbered(cells)[:, None]
    values += (rows.bottoms + steps * (0.5 + rows.setbacks[0, :, None])).repeat(cells, axis=0)
    return rows.faces.repeat(cells), values, np.array([rows.widths, heights * shares], np.float32).repeat(cells, axis=1)


def _values_at(corners: np.ndarray, pointed: np.ndarray, along: np.ndarray, up: np.ndarray) -> np.ndarray:
    first, second, third, last = corners.transpose(1, 0, 2)
    twist = (third - last - second + first) * np.where(pointed, 0, along * up)[:, None]
    return first + (second - first) * along[:, None] + (last - first) * up[:, None] + twist


def _between(starts: np.ndarray, ends: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return starts + (ends - starts) * shares[:, None].astype(np.float32)


def _uv_per_metre(corners: np.ndarray, areas: np.ndarray) -> np.ndarray:
    base, side = (corners[:, corner, _UV].astype(np.float64) - corners[:, 0, _UV] for corner in (1, 3))
    return np.sqrt(np.abs(base[:, 0] * side[:, 1] - base[:, 1] * side[:, 0]) / areas)


def _mean_texels(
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
