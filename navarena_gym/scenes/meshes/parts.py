"""Joins the pieces that a reader finds in a file into one Mesh in the world's frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from navarena_gym.scenes.meshes.mesh import Mesh, Texture

MAX_TRIANGLES = 50_000_000
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_TEXELS = 8_000_000_000

# Askew to every axis, so that the floor, the ceiling and each of four walls get a brightness of their own.
_TOWARDS_LIGHT = np.array([0.28, 0.8, 0.53])
_AMBIENT, _DIRECTIONAL = 0.64, 0.36
_GAMMA = 2.2
_FEWEST_SCANNED_TRIANGLES, _MOST_TRIANGLES_JUDGED = 2000, 200_000
_NORMAL_STEPS, _COMMONEST_NORMALS, _FLAT_SHARE = 2000, 24, 0.3

_WHITE = (1.0, 1.0, 1.0)

MAX_CONCAVE_CORNERS = 5_000


class Material(NamedTuple):
    """How a part takes light. Where a texture gives one of these, it is the mean over the part."""

    shader: str  # The one that Habitat takes its file to ask for: `phong` or `pbr`.
    ambient: Sequence[float] = (0.0, 0.0, 0.0)  # This and `diffuse` are Phong's colours.
    diffuse: Sequence[float] = _WHITE
    metallic: float = 0.0
    roughness: float = 1.0
    emissive: Sequence[float] = (0.0, 0.0, 0.0)
    texel: Sequence[float] = _WHITE  # That of the part's own texture, in 0..1.


@dataclass(frozen=True)
class Part:
    """Triangles of one material, in the file's frame. Their indices have been through `check_indices`."""

    vertices: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (T, 3)
    semantic_ids: np.ndarray | None = None  # (T,)
    double_sided: bool = False
    texture: Texture | None = None
    uvs: np.ndarray | None = None  # (V, 2), given with a texture
    colors: np.ndarray | None = None  # (V, 3) in 0..1
    base_color: Sequence[float] = (1.0, 1.0, 1.0)
    unlit: bool = False  # Whether its material says that its colours already hold their light.
    normals: np.ndarray | None = None  # (V, 3). This and `material` are read only for a part that is to be lit.
    material: Material | None = None
    light: np.ndarray | None = None  # (V, 3), as in `Mesh`
    instance: int = 0


def check_size(triangles: int = 0, vertices: int = 0) -> None:
    """Raise ValueError if a mesh has more `triangles` or `vertices` than the limit."""
    for what, count, limit in (("triangles", triangles, MAX_TRIANGLES), ("vertices", vertices, MAX_VERTICES)):
        if count > limit:
            raise ValueError(f"{count:,} {what} are more than the limit of {limit:,}: simplify the model")


def check_indices(indices: np.ndarray, count: int, what: str = "vertex") -> None:
    """Raise ValueError unless all `indices` are from 0 to `count` - 1. `what` names the thing indexed."""
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        worst = indices.min() if indices.min() < 0 else indices.max()
        raise ValueError(f"{what} index {worst} is out of range: there are {count:,}")


def group_rows(keys: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each distinct key, smallest first, with the rows that have it."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [(int(keys[rows[0]]), rows) for rows in groups if len(rows)]


def placed(part: Part, transforms: np.ndarray) -> Iterator[Part]:
    """Yield copies of `part` under the (N, 4, 4) `transforms`. A mirrored copy still faces outward."""
    if len(transforms) == 1 and np.array_equal(transforms[0], np.eye(4)):
        yield part
        return
    if not np.isfinite(transforms).all():
        raise ValueError("a node's transform is NaN or infinite")
    is_mirrored = np.linalg.det(transforms[:, :3, :3]) < 0
    for group, triangles in (
        (transforms[~is_mirrored], part.triangles),
        (transforms[is_mirrored], part.triangles[:, ::-1]),
    ):
        if copies := len(group):
            vertices = part.vertices @ group[:, :3, :3].transpose(0, 2, 1) + group[:, None, :3, 3]
            starts = np.arange(copies, dtype=np.int32) * len(part.vertices)
            yield replace(
                part,
                normals=None if part.normals is None else _turned(part.normals, group[:, :3, :3]),
                vertices=vertices.reshape(-1, 3),
                triangles=(triangles + starts[:, None, None]).reshape(-1, 3),
                semantic_ids=None if part.semantic_ids is None else np.tile(part.semantic_ids, copies),
                uvs=None if part.uvs is None else np.tile(part.uvs, (copies, 1)),
                colors=None if part.colors is None else np.tile(part.colors, (copies, 1)),
            )


def _turned(normals: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    return unit_vectors((normals @ np.linalg.pinv(transforms)).reshape(-1, 3))


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """Return the (N, 3) `vectors` at a length of 1. One without a length stays so."""
    return vectors / np.sqrt(np.einsum("na,na->n", vectors, vectors)).clip(1e-30)[:, None]


def with_normals(part: Part) -> Part:
    """Give a part that has no normals the mean of the faces at each vertex, by area and by angle, as Habitat does."""
    if part.normals is not None:
        return part
    corners = part.vertices[part.triangles].astype(np.float64)
    onward, back = (unit_vectors((np.roll(corners, step, axis=1) - corners).reshape(-1, 3)) for step in (-1, 1))
    faces = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).repeat(3, axis=0)
    faces *= np.arccos((onward * back).sum(axis=1, keepdims=True).clip(-1, 1))
    sums = [np.bincount(part.triangles.ravel(), axis, len(part.vertices)) for axis in faces.T]
    return replace(part, normals=unit_vectors(np.column_stack(sums)))


def is_modelled(parts: Sequence[Part]) -> bool:
    """Return whether `parts` were drawn in an editor. A scan has many triangles, and no two in one plane."""
    count = sum(len(part.triangles) for part in parts)
    if count < _FEWEST_SCANNED_TRIANGLES:
        return True
    stride = 1 + count // _MOST_TRIANGLES_JUDGED
    corners = np.concatenate([part.vertices[part.triangles[::stride]] for part in parts], dtype=np.float64)
    normals = np.nan_to_num(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), posinf=0, neginf=0)
    areas = np.linalg.norm(normals, axis=1)
    directions = np.rint(_NORMAL_STEPS * normals / np.maximum(areas, 1e-30)[:, None]) @ (1, 1e4, 1e8)
    by_direction = np.bincount(np.unique(directions, return_inverse=True)[1], areas)
    return bool(np.sort(by_direction)[-_COMMONEST_NORMALS:].sum() > _FLAT_SHARE * areas.sum())


def as_displayed(part: Part) -> Part:
    """Return `part` with its linear colours, as glTF stores them, encoded for a screen as its texture is."""
    colors = None if part.colors is None else part.colors.clip(0) ** (1 / _GAMMA)
    return replace(part, colors=colors, base_color=tuple(max(level, 0) ** (1 / _GAMMA) for level in part.base_color))


def join_parts(parts: Sequence[Part], up_axis: str, scale: float, colored: bool, lit: bool = False) -> Mesh:
    """Join a file's parts into one mesh in the world's frame.

    If it is `colored`, a part with neither colours nor a texture is shaded by a fixed light. With `lit`, so is every
    other that is not `unlit`.
    """
    parts = [part for part in parts if len(part.triangles)]
    if not parts:
        raise ValueError("it has no triangles (points and lines are not drawn)")
    check_size(
        sum(len(part.triangles) * (1 + part.double_sided) for part in parts), sum(len(part.vertices) for part in parts)
    )
    parts = [_with_back_faces(_in_world_frame(part, up_axis, scale)) for part in parts]
    if colored:
        parts = [_shaded(part) if _takes_light(part, lit) else part for part in parts]
    starts = np.cumsum([0] + [len(part.vertices) for part in parts]).tolist()
    mesh = Mesh(
        vertices=np.concatenate([part.vertices for part in parts]),
        triangles=np.concatenate([part.triangles.astype(np.int32) + start for part, start in zip(parts, starts)]),
        semantic_ids=_join_semantic_ids(parts),
    )
    if any(instances := [part.instance for part in parts]):
        mesh = replace(mesh, instances=np.array(instances, np.int32).repeat([len(part.triangles) for part in parts]))
    if colored:
        return _with_textures(replace(mesh, colors=_join_colors(parts), light=_join_light(parts)), parts)
    return _with_textures(mesh, [part if part.texture and part.texture.mask else _bare(part) for part in parts])


def _takes_light(part: Part, lit: bool) -> bool:
    return (lit and not part.unlit) or (part.texture is None and part.colors is None and part.light is None)


def _bare(part: Part) -> Part:
    return Part(part.vertices, part.triangles)


def _in_world_frame(part: Part, up_axis: str, scale: float) -> Part:
    vertices = (part.vertices * float(scale)).astype(np.float32, copy=False)
    if not np.isfinite(vertices).all():
        raise ValueError("some vertices are NaN or infinite")
    if up_axis == "z":
        vertices = np.column_stack([vertices[:, 0], vertices[:, 2], -vertices[:, 1]])
    return replace(part, vertices=vertices)


def _with_back_faces(part: Part) -> Part:
    if not part.double_sided:
        return part
    return replace(
        part,
        triangles=np.concatenate([part.triangles, part.triangles[:, ::-1]]),
        semantic_ids=None if part.semantic_ids is None else np.tile(part.semantic_ids, 2),
    )


def _shaded(part: Part) -> Part:
    """Give each face corners of its own, as bright as the face is turned to the light."""
    corners = part.vertices[part.triangles]
    normals = np.cross(corners[:, 1].astype(np.float64) - corners[:, 0], corners[:, 2] - corners[:, 0])
    facing = normals @ _TOWARDS_LIGHT / np.maximum(np.linalg.norm(normals, axis=1), 1e-30)
    brightness = np.repeat((_AMBIENT + _DIRECTIONAL * facing).astype(np.float32), 3)
    colors = np.ones(3, np.float32) if part.colors is None else part.colors[part.triangles.ravel()]
    return replace(
        part,
        vertices=corners.reshape(-1, 3),
        triangles=np.arange(len(brightness), dtype=np.int32).reshape(-1, 3),
        uvs=None if part.uvs is None else part.uvs[part.triangles.ravel()],
        colors=brightness[:, None] * colors,
    )


def _join_semantic_ids(parts: Sequence[Part]) -> np.ndarray | None:
    if all(part.semantic_ids is None for part in parts):
        return None
    ids = np.concatenate(
        [np.zeros(len(part.triangles)) if part.semantic_ids is None else part.semantic_ids for part in parts]
    )
    if not (np.abs(ids) < 2**31).all():
        raise ValueError("some semantic ids are NaN or do not fit 32 bits")
    return ids.astype(np.int32)


def _join_colors(parts: Sequence[Part]) -> np.ndarray | None:
    if all(part.colors is None and tuple(part.base_color) == (1, 1, 1) for part in parts):
        return None
    joined = []
    for part in parts:
        colors = np.asarray(part.base_color, np.float32) * (1 if part.colors is None else part.colors)
        levels = np.rint(np.nan_to_num(colors).clip(0, 1) * 255).astype(np.uint8)
        joined.append(np.broadcast_to(levels, (len(part.vertices), 3)))
    return np.ascontiguousarray(np.concatenate(joined))


def _join_light(parts: Sequence[Part]) -> np.ndarray | None:
    if all(part.light is None for part in parts):
        return None
    lights = [np.ones((len(part.vertices), 3)) if part.light is None else part.light for part in parts]
    return np.concatenate(lights, dtype=np.float32)


def _with_textures(mesh: Mesh, parts: Sequence[Part]) -> Mesh:
    textures = list(dict.fromkeys(part.texture for part in parts if part.texture is not None))
    if not textures:
        return mesh
    texels = sum(texture.height * texture.width for texture in textures)
    if texels > MAX_TEXELS:
        raise ValueError(f"its textures have {texels:,} texels, more than the limit of {MAX_TEXELS:,}: shrink them")
    ids: dict[Texture | None, int] = {texture: index for index, texture in enumerate(textures)}
    texture_ids = np.array([ids.get(part.texture, -1) for part in parts], np.int32)
    uvs = [np.zeros((len(part.vertices), 2)) if part.texture is None else np.asarray(part.uvs) for part in parts]
    return replace(
        mesh,
        # Unwrapping tools leave NaN on collapsed faces, which show nothing anyway.
        uvs=np.nan_to_num(np.concatenate(uvs, dtype=np.float32), copy=False, posinf=0, neginf=0),
        texture_ids=np.repeat(texture_ids, [len(part.triangles) for part in parts]),
        textures=tuple(textures),
    )


def with_habitat_material(part: Part, tints_textures: bool) -> Part:
    """Return a part as Habitat draws a scan: unlit, whole, and with its back faces culled whatever its material says.

    With `tints_textures`, as in habitat-sim 0.3.3, the base colour and the vertex colours multiply a texture.
    """
    part = replace(part, double_sided=False)
    if part.texture is not None:
        part = replace(part, texture=part.texture.whole)
        return part if tints_textures else replace(part, base_color=_WHITE, colors=None)
    if part.colors is None:  # White vertex colours keep `join_parts` from lighting it.
        return replace(part, colors=np.broadcast_to(np.float32(1), (len(part.vertices), 3)))
    return part


def triangulate(vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Polygon i takes the next `sizes[i]` vertex indices of `corners`.

    Returns the (T, 3) triangles as positions in `corners`, and the (T,) polygon that each came from.
    """
    check_indices(corners, len(vertices))
    if not np.isfinite(vertices).all():
        raise ValueError("some vertices are NaN or infinite")
    counts = np.maximum(sizes - 2, 0)
    check_size(int(counts.sum()), len(vertices))
    first_corners, first_triangles = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    polygons = np.repeat(np.arange(len(sizes)), counts)
    steps = np.arange(len(polygons)) - first_triangles[polygons]
    triangles = first_corners[polygons, None] + np.column_stack([np.zeros_like(steps), steps + 1, steps + 2])

    # A fan over an L-shaped floor would cover the notch, and agents would walk on it.
    in_fans = counts[polygons] > 1
    for polygon in _folded_fans(vertices[corners[triangles[in_fans]]], polygons[in_fans]):
        start, row = first_corners[polygon], first_triangles[polygon]
        triangles[row : row + counts[polygon]] = start + _clip_ears(vertices[corners[start : start + sizes[polygon]]])
    return triangles, polygons


def _folded_fans(points: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """The polygons in whose fan a triangle faces the other way from the whole."""
    if not len(polygons):
        return polygons
    normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    totals = np.column_stack([np.bincount(polygons, axis)[polygons] for axis in normals.T])
    return np.unique(polygons[(normals * totals).sum(axis=1) < -1e-9 * (totals * totals).sum(axis=1)])


def _clip_ears(points: np.ndarray) -> np.ndarray:
    if len(points) > MAX_CONCAVE_CORNERS:
        raise ValueError(f"a concave face has more than {MAX_CONCAVE_CORNERS:,} corners: export it as triangles")
    points = points.astype(np.float64) - points[0]
    normal = np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
    axis = int(np.abs(normal).argmax())
    # As complex numbers in the plane that the polygon faces most, running counter-clockwise.
    flat = points[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * points[:, (axis + 2) % 3]
    ring, triangles = list(range(len(points))), []
    tip = misses = 0
    refused = set()  # A spiral is gone round many times, and few of its corners change from one lap to the next.
    while len(ring) > 3 and misses < len(ring):
        tip %= len(ring)
        ear = ring[tip - 1], ring[tip], ring[(tip + 1) % len(ring)]
        if ear not in refused and _is_ear(flat[list(ear)], flat):
            triangles.append(ear)
            del ring[tip]
            misses = 0
        else:
            refused.add(ear)
            misses += 1
        tip += 1
    # More than three corners are left only of an outline that crosses itself or has no area.
    return np.array(triangles + [(ring[0], ring[step], ring[step + 1]) for step in range(1, len(ring) - 1)])


def _is_ear(ear: np.ndarray, outline: np.ndarray) -> bool:
    edges = ear[[1, 2, 0]] - ear
    if (edges[0].conjugate() * edges[1]).imag <= 0:
        return False
    offsets = outline[:, None] - ear
    covered = ((edges.conjugate() * offsets).imag >= 0).all(axis=1)
    return not (covered & (offsets != 0).all(axis=1)).any()
