"""Reads PLY meshes.

Not through trimesh, which refuses binary files that mix triangles and quads, and accepts truncated text ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from navarena_gym.scenes.meshes.parts import Part, check_size, group_rows, triangulate
from navarena_gym.scenes.meshes.ply_data import Element, PlyData
from navarena_gym.scenes.meshes.textures import open_side_texture

_COLOR_NAMES = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))


def side_file_names(path: Path) -> list[str]:
    """Return the names of the other files that the file at `path` refers to."""
    return PlyData(path).texture_names


def read_parts(path: Path, colored: bool, to_light: bool) -> list[Part]:
    """Read the triangles of the file at `path`, with as much else as `MeshFile.parts` describes."""
    data = PlyData(path)
    vertex, face = _mesh_elements(data)
    data.read_body()
    vertices = _columns(vertex, [("x", "y", "z")])
    name = next((name for name in ("vertex_indices", "vertex_index") if name in face.values), None)
    if vertices is None or name is None:
        raise ValueError("it needs vertices with x, y and z, and faces with vertex_indices")
    corners = _integers(face, name)
    triangles, faces = triangulate(vertices, corners, face.lengths[name])
    ids = _integers(face, "object_id")[faces] if "object_id" in face.values else None
    if ids is None and "object_id" in vertex.values:  # OpenGL gives a triangle the id of its last corner.
        ids = _integers(vertex, "object_id")[corners[triangles[:, 2]]]
    normals = _columns(vertex, [("nx", "ny", "nz")]) if to_light else None
    whole = Part(vertices, corners[triangles], semantic_ids=ids, normals=normals)
    if not data.texture_names:
        return [_with_colors(whole, vertex, face, faces) if colored else whole]

    numbers = _integers(face, "texnumber")[faces] if "texnumber" in face.values else np.zeros_like(faces)
    uvs = _corner_uvs(vertex, face, corners) if colored else None
    parts = []
    for number, rows in group_rows(numbers):
        part = _unshared(
            replace(whole, triangles=whole.triangles[rows], semantic_ids=None if ids is None else ids[rows])
        )
        if uvs is not None and number >= 0:
            if number >= len(data.texture_names):
                raise ValueError(f"texnumber {number} is out of range: it names {len(data.texture_names)} textures")
            texture = open_side_texture(path, data.texture_names[number])
            part = replace(part, texture=texture, uvs=uvs[triangles[rows].ravel()])
        parts.append(part)
    return parts


def _mesh_elements(data: PlyData) -> tuple[Element, Element]:
    vertex, face = data.elements.get("vertex", Element(0)), data.elements.get("face", Element(0))
    if face.count and vertex.count:
        check_size(face.count, vertex.count)
        return vertex, face
    if data.holds_gaussians:
        raise ValueError("it holds Gaussian splats, not a mesh: open it as a splat scene")
    if vertex.count and "tristrips" not in data.elements:
        raise ValueError("it is a point cloud with no faces: reconstruct a surface first, for example in MeshLab")
    raise ValueError("it has no triangles: a mesh needs vertex and face elements")


def _columns(element: Element, spellings: Sequence[Sequence[str]]) -> np.ndarray | None:
    for names in spellings:
        if all(name in element.values and element.properties[name].length_code is None for name in names):
            return np.column_stack([element.values[name] for name in names]).astype(np.float64)
    return None


def _integers(element: Element, name: str) -> np.ndarray:
    values = element.values[name]
    if values.dtype.kind == "f" and not ((np.abs(values) < 2**53) & (values == np.rint(values))).all():
        raise ValueError(f"{name} has values that are not whole numbers")
    return values.astype(np.int64)


def _colors(element: Element) -> np.ndarray | None:
    for names in _COLOR_NAMES:
        if (levels := _columns(element, [names])) is not None:
            # Writers put 0..255 in floats and in shorts too, so the values have a say.
            if element.properties[names[0]].code in "fd" and levels.max() <= 1.5:
                return levels
            return levels / (65535 if levels.max() > 255 else 255)
    return None


def _with_colors(part: Part, vertex: Element, face: Element, faces: np.ndarray) -> Part:
    of_vertices, of_faces = _colors(vertex), _colors(face)
    # Beside face colours, editors write one filler colour for all vertices.
    if of_faces is not None and (of_vertices is None or (of_vertices == of_vertices[0]).all()):
        return replace(_unshared(part), colors=np.repeat(of_faces[faces], 3, axis=0))
    return replace(part, colors=of_vertices)


def _corner_uvs(vertex: Element, face: Element, corners: np.ndarray) -> np.ndarray:
    if len(face.values.get("texcoord", ())) == 2 * len(corners):
        from_bottom = face.values["texcoord"].reshape(-1, 2)
    elif (of_vertices := _columns(vertex, _UV_NAMES)) is not None:
        from_bottom = of_vertices[corners]
    else:
        raise ValueError("it names a texture, but not every face has texture coordinates")
    return from_bottom * (1, -1) + (0, 1)


def _unshared(part: Part) -> Part:
    vertices = part.vertices[part.triangles.ravel()]
    normals = None if part.normals is None else part.normals[part.triangles.ravel()]
    return replace(part, vertices=vertices, normals=normals, triangles=np.arange(len(vertices)).reshape(-1, 3))
