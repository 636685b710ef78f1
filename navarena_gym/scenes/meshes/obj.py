"""Reads Wavefront OBJ files.

Not through trimesh, which counts negative indices from the end of the file, reads only the first material library,
and carries on without a texture that it cannot open.
"""

import contextlib
import functools
import itertools
import mmap
import posixpath
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, NavArenaError
from navarena_gym.scenes.meshes.mesh import Texture
from navarena_gym.scenes.meshes.parts import Material, Part, check_size, group_rows, triangulate
from navarena_gym.scenes.meshes.sources import Span, find_side_file
from navarena_gym.scenes.meshes.textures import cut_out, open_side_texture, read_mask, read_thumbnail
from navarena_gym.storage.file_errors import while_reading

# What exporters write after `usemtl` for faces that have no material.
_NO_MATERIAL = ("", "none", "(null)", "default")

_MAP_OPTION = re.compile(
    r"-(?:([ost])((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?(?=\s)){1,3})"
    r"|(blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type|mm\s+\S+)\s+(\S+))\s+",
    re.IGNORECASE,
)


def side_file_names(path: Path) -> list[str]:
    """Return the names of the other files that the file at `path` refers to."""
    libraries = _library_names(path)
    images = []
    for library in libraries:
        with contextlib.suppress(NavArenaError, OSError):
            materials = _read_library(path, library).values()
            images += [name for material in materials for name in (material.image, material.mask) if name]
    return libraries + images


def read_parts(path: Path, colored: bool, to_light: bool) -> list[Part]:
    """Read the triangles of the file at `path`, with as much else as `MeshFile.parts` describes."""
    content = _Content(path, to_light)
    vertices = np.asarray(content.positions).reshape(-1, 3)
    corner_vertices, corner_uvs = np.asarray(content.corner_vertices), np.asarray(content.corner_uvs)
    triangles, faces = triangulate(vertices, corner_vertices, np.asarray(content.face_sizes))
    has_uvs = (corner_uvs[triangles] >= 0).all(axis=1)
    names = list(content.material_ids)
    colors = content.vertex_colors() if colored else None
    # Scanners leave an `mtllib` line in a file whose colours are all in its vertices.
    needs_library = colors is not None and (has_uvs.any() or ((colors < 0).any() and any(map(_is_named, names))))
    materials = _read_materials(path, names, bool(needs_library)) if colored else _cutout_materials(path, names)
    if colored and not has_uvs.any() and any(material.image for material in materials):
        raise ValueError("its materials have textures, but no face has texture coordinates")
    uvs = np.asarray(content.uvs).reshape(-1, 2)
    normals, corner_normals = np.asarray(content.normals).reshape(-1, 3), np.asarray(content.corner_normals)
    open_image = functools.cache(functools.partial(_open_image, path, colored))

    parts = []
    for group, rows in group_rows(2 * np.asarray(content.face_materials)[faces] + has_uvs):
        material = materials[group // 2]
        textured = material.image is not None and has_uvs[rows[0]]
        corners = triangles[rows].ravel()
        keys = corner_vertices[corners] * len(uvs) + corner_uvs[corners] if textured else corner_vertices[corners]
        if has_normals := len(normals) and (corner_normals[corners] >= 0).all():
            keys = np.unique(keys, return_inverse=True)[1] * len(normals) + corner_normals[corners]
        _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
        used = corners[firsts]
        part = Part(vertices[corner_vertices[used]], indices.reshape(-1, 3))
        if has_normals:
            part = replace(part, normals=normals[corner_normals[used]])
        if to_light and material != _Material():
            texel = _mean_texel(path, material.image) if textured and material.image else (1, 1, 1)
            part = replace(part, material=Material("phong", material.ambient, material.color, texel=texel))
        # Exporters put a meaningless grey or black Kd beside textures and vertex colours, so it does not tint them.
        if textured:
            parts.append(_textured(part, material, uvs[corner_uvs[used]], open_image))
        elif colors is not None and (colors[corner_vertices[used]] >= 0).all():
            parts.append(replace(part, colors=colors[corner_vertices[used]]))
        else:
            parts.append(replace(part, base_color=material.color))
    return parts


@dataclass
class _Material:
    """What a `newmtl` statement and those after it say."""

    color: tuple[float, ...] = (1.0, 1.0, 1.0)
    ambient: tuple[float, ...] = (0.0, 0.0, 0.0)
    image: str | None = None  # Relative to the OBJ file.
    uv_scale: tuple[float, ...] = (1.0, 1.0)
    uv_offset: tuple[float, ...] = (0.0, 0.0)
    repeats: bool = True
    mask: str | None = None  # The picture that says where it is cut out.


def _textured(part: Part, material: _Material, uvs: np.ndarray, open_image: Callable[..., Texture]) -> Part:
    from_bottom = uvs * material.uv_scale + material.uv_offset
    texture = replace(open_image(material.image, material.mask), repeats=material.repeats)
    return replace(part, texture=texture, uvs=from_bottom * (1, -1) + (0, 1))


def _mean_texel(path: Path, image: str) -> tuple[float, ...]:
    return tuple(read_thumbnail(path, image, Span.whole(find_side_file(path, image)), 1)[0, 0])


def _open_image(path: Path, colored: bool, image: str, mask: str | None) -> Texture:
    if not mask:
        return open_side_texture(path, image)

    def opaque() -> np.ndarray:  # A picture that also gives the colours can only mean its alpha.
        return read_mask(path, mask, Span.whole(find_side_file(path, mask)), 0.5, else_grey=mask != image)

    return cut_out(open_side_texture(path, image) if colored else None, opaque)


def _cutout_materials(path: Path, names: list[str]) -> list[_Material]:
    """A shape needs no library, so one that cannot be read only costs its cut-outs."""
    with contextlib.suppress(NavArenaError, ValueError):
        return [material if material.mask else _Material() for material in _read_materials(path, names, required=False)]
    return [_Material()] * len(names)


def _is_named(material: str) -> bool:
    return material.lower() not in _NO_MATERIAL


def _read_materials(path: Path, names: list[str], required: bool) -> list[_Material]:
    named = list(filter(_is_named, names))
    known: dict[str, _Material] = {}
    libraries, is_complete = _library_names(path), True
    for library in libraries:
        try:
            known |= _read_library(path, library)
        except DataNotFoundError as error:
            is_complete = False
            if required:
                advice = "Put it there, or delete the mtllib line to draw the mesh without its materials"
                raise DataNotFoundError(f"{error}. {advice}") from None
    if libraries and is_complete and (unknown := [name for name in named if name not in known]):
        raise ValueError(f"the material {unknown[0]!r} is not in {' or '.join(libraries)}")
    if names == [""] and len(known) == 1:  # Some scanners name their only material nowhere but in the library.
        return list(known.values())
    return [known.get(name, _Material()) for name in names]


class _Content:
    """The geometry statements of a file as flat arrays, with indices from zero and -1 for what is absent."""

    def __init__(self, path: Path, with_normals: bool) -> None:
        self.normals, self.corner_normals = array("d"), array("q")
        self._with_normals = with_normals
        self.positions, self.uvs, self._colors = array("d"), array("d"), array("f")
        self.corner_vertices, self.corner_uvs = array("q"), array("q")
        self.face_sizes, self.face_materials = array("q"), array("q")
        self.material_ids: dict[str, int] = {}
        self._material = ""
        readers = {"v": self._add_vertex, "vt": self._add_uv, "f": self._add_face}
        if with_normals:
            readers["vn"] = self._add_normal
        for number, keyword, rest in _statements(path):
            if keyword == "usemtl":
                self._material = rest
            elif keyword in readers:
                try:
                    readers[keyword](rest.partition("#")[0].split())
                except (ValueError, OverflowError) as error:
                    raise ValueError(f"line {number}, {f'{keyword} {rest}'[:80]!r}: {error}") from None
            if number % 1_000_000 == 0:
                check_size(len(self.face_sizes), len(self.positions) // 3)
        if not self.positions:
            raise ValueError("not an OBJ file in ASCII or UTF-8: it has no vertices")
        for indices, count, what in (
            (self.corner_vertices, len(self.positions) // 3, "vertex"),
            (self.corner_uvs, len(self.uvs) // 2, "texture coordinate"),
            (self.corner_normals, len(self.normals) // 3, "normal"),
        ):
            if indices and max(indices) >= count:
                raise ValueError(f"{what} index {max(indices) + 1} is out of range: there are {count:,}")

    def vertex_colors(self) -> np.ndarray:
        colors = np.asarray(self._colors).reshape(-1, 3)
        return colors / 255 if colors.max() > 1.5 else colors

    def _add_vertex(self, words: list[str]) -> None:
        if len(words) < 3:
            raise ValueError("a vertex needs three numbers")
        self.positions.extend(map(float, words[:3]))
        self._colors.extend(map(float, words[3:6]) if len(words) >= 6 else (-1, -1, -1))

    def _add_normal(self, words: list[str]) -> None:
        x, y, z = map(float, words[:3])
        self.normals.extend((x, y, z))

    def _add_uv(self, words: list[str]) -> None:
        if not words:
            raise ValueError("a texture coordinate needs a number")
        self.uvs.extend((float(words[0]), float(words[1]) if len(words) > 1 else 0))

    def _add_face(self, words: list[str]) -> None:
        if len(words) < 3:
            raise ValueError("a face needs three corners")
        vertex_count, uv_count = len(self.positions) // 3, len(self.uvs) // 2
        for word in words:
            indices = word.split("/")
            self.corner_vertices.append(_from_zero(indices[0], vertex_count))
            self.corner_uvs.append(_from_zero(indices[1], uv_count) if len(indices) > 1 and indices[1] else -1)
            if self._with_normals:
                has_normal = len(indices) > 2 and indices[2]
                self.corner_normals.append(_from_zero(indices[2], len(self.normals) // 3) if has_normal else -1)
        self.face_sizes.append(len(words))
        self.face_materials.append(self.material_ids.setdefault(self._material, len(self.material_ids)))


def _from_zero(word: str, count_so_far: int) -> int:
    index = int(word)
    if index > 0:
        return index - 1
    if not -count_so_far <= index < 0:
        raise ValueError(f"index {index} is out of range")
    return count_so_far + index


def _statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, keyword and remainder of each statement in an .obj or .mtl file."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        unfinished: list[str] = []
        # The empty line ends a last statement that was to be continued.
        for number, line in enumerate(itertools.chain(file, [""]), 1):
            line = line.strip()
            if line.endswith("\\") and (unfinished or not line.startswith("#")):
                unfinished.append(line[:-1])
                continue
            if unfinished:
                line, unfinished = " ".join([*unfinished, line]).strip(), []
            if line:
                words = line.split(None, 1)
                yield number, words[0], words[1] if len(words) > 1 else ""


def _library_names(scene: Path) -> list[str]:
    """What the `mtllib` statements name. Searched for, because parsing every line is too slow for a cache key."""
    names = []
    with scene.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for match in re.finditer(rb"mtllib[ \t]+([^\r\n]*)", content):
            before = content[max(0, match.start() - 200) : match.start()].rstrip(b" \t\xef\xbb\xbf")
            if before[-1:] in (b"", b"\n", b"\r"):
                listed = match[1].rstrip().decode(errors="surrogateescape").replace('"', "").replace("\\", "/")
                # Spaces both separate names and occur in them.
                names += re.split(r"(?i)(?<=\.mtl)\s+", listed)
    return [name for name in dict.fromkeys(names) if name and not name.startswith("#")]


def _read_library(scene: Path, name: str) -> dict[str, _Material]:
    """Return the materials of the library that the file `scene` calls `name`."""
    materials: dict[str, _Material] = {}
    material = _Material()
    for number, keyword, rest in _statements(find_side_file(scene, name)):
        with while_reading(scene, f"{name}, line {number}"):
            if keyword.lower() == "newmtl":
                material = materials[rest] = _Material()
            elif keyword.lower() == "kd":
                levels = tuple(map(float, rest.partition("#")[0].split()))
                if len(levels) not in (1, 3, 4):
                    raise ValueError(f"Kd needs three numbers, not {rest!r}")
                material.color = (levels * 3)[:3]
            elif keyword.lower() == "ka":
                with contextlib.suppress(ValueError):  # It may be a spectrum, and few scenes have a use for it.
                    red, green, blue = (tuple(map(float, rest.partition("#")[0].split())) * 3)[:3]
                    material.ambient = red, green, blue
            elif keyword.lower() == "map_kd" and rest:
                _read_map(material, rest, posixpath.dirname(name))
            elif keyword.lower() == "map_d" and rest:
                _read_map(holes := _Material(), rest, posixpath.dirname(name))
                material.mask = holes.image
    return materials


def _read_map(material: _Material, text: str, folder: str) -> None:
    while option := _MAP_OPTION.match(text):
        name, values = (option[1] or option[3]).lower(), (option[2] or option[4]).split()
        if name == "s":
            material.uv_scale = (*map(float, values), 1.0)[:2]
        elif name == "o":
            material.uv_offset = (*map(float, values), 0.0)[:2]
        elif name == "clamp":
            material.repeats = values[0].lower() != "on"
        text = text[option.end() :]
    material.image = posixpath.join(folder, text.strip('"').replace("\\", "/"))
