"""Reads the triangles and base colours of a glTF 2.0 file.

Not through trimesh, which ignores samplers, texture transforms, coordinate sets, fans and Basis textures, and
carries on without a texture that it cannot open.
"""

import functools
import math
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from navarena_gym.scenes.meshes.basis import SIGNATURES, import_transcoder
from navarena_gym.scenes.meshes.gltf_data import (
    CLAMP,
    DRACO,
    MESHOPT,
    MIRROR,
    REPEAT,
    SEMANTIC_ATTRIBUTE,
    GltfData,
    Json,
    filters_of,
    unit_range,
)
from navarena_gym.scenes.meshes.gltf_nodes import mesh_placements
from navarena_gym.scenes.meshes.mesh import Texture
from navarena_gym.scenes.meshes.parts import Material, Part, check_indices, check_size, placed, unit_vectors
from navarena_gym.scenes.meshes.textures import cut_out, mirrored, open_texture, read_mask, read_thumbnail

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_GEOMETRY_EXTENSIONS = ("KHR_mesh_quantization", "EXT_mesh_gpu_instancing", DRACO, *MESHOPT)
_APPEARANCE_WORDS = ("material", "texture", "light", "technique")
_THUMBNAIL_SIDE = 32
_SAMPLE_WEIGHTS = (1 + 3 * np.eye(3)) / 6  # Three points within a triangle.


def side_file_names(path: Path) -> list[str]:
    """Return the names of the other files that the file at `path` refers to."""
    return GltfData(path).side_file_names()


def read_parts(path: Path, colored: bool, to_light: bool) -> list[Part]:
    """Read the triangles of the file at `path`, with as much else as `MeshFile.parts` describes."""
    data = GltfData(path)
    for extension in data.json.get("extensionsRequired", []):
        _check_extension(extension)
    drawn = [
        (primitive, transforms)
        for mesh, transforms in mesh_placements(data).items()
        for primitive in data.entry("meshes", mesh).get("primitives", [])
        if primitive.get("mode", _TRIANGLES) in (_TRIANGLES, _STRIP, _FAN) and "POSITION" in primitive["attributes"]
    ]
    check_size(
        sum(_count_triangles(data, primitive) * len(transforms) for primitive, transforms in drawn),
        sum(data.count(primitive["attributes"]["POSITION"]) * len(transforms) for primitive, transforms in drawn),
    )
    materials = _MaterialReader(data, colored)
    parts: list[Part] = []
    for primitive, transforms in drawn:
        part = _read_geometry(data, primitive)
        if len(part.triangles):
            part = materials.apply(part, primitive)
            parts.extend(placed(materials.for_lighting(part, primitive) if to_light else part, transforms))
    return parts


def require_no_basis(data: GltfData) -> None:
    """For an install without the transcoder: say how to get it, if a texture needs it."""
    for texture in data.json.get("textures", []):
        image = data.image(_image_index(texture))
        if image.part(0, min(image.size, 16), "an image").read().startswith(SIGNATURES):
            import_transcoder(data.path)


def _check_extension(name: str) -> None:
    if name not in _GEOMETRY_EXTENSIONS and not any(word in name for word in _APPEARANCE_WORDS):
        raise ValueError(f"it requires the glTF extension {name}, which is not read: export it again without")


def _material(data: GltfData, primitive: Json) -> Json:
    return data.entry("materials", primitive["material"]) if "material" in primitive else {}


def _count_triangles(data: GltfData, primitive: Json) -> int:
    corners = data.count(primitive.get("indices", primitive["attributes"]["POSITION"]))
    triangles = corners // 3 if primitive.get("mode", _TRIANGLES) == _TRIANGLES else max(0, corners - 2)
    return triangles * (2 if _material(data, primitive).get("doubleSided") else 1)


def _attribute(data: GltfData, primitive: Json, name: str, *widths: int) -> np.ndarray | None:
    attributes = primitive["attributes"]
    if name not in attributes:
        return None
    count, positions = data.count(attributes[name]), data.count(attributes["POSITION"])
    if count != positions:
        raise ValueError(f"a mesh has {positions:,} positions but {count:,} values of {name}")
    return data.array(attributes[name], *widths)


def _read_geometry(data: GltfData, primitive: Json) -> Part:
    positions = primitive["attributes"]["POSITION"]
    vertices = data.array(positions, 3)
    corners = data.array(primitive["indices"], 1)[:, 0] if "indices" in primitive else np.arange(len(vertices))
    if corners.dtype.kind == "f":
        raise ValueError("a mesh's indices are not integers")
    check_indices(corners, len(vertices))
    triangles = _triangulate(corners.astype(np.int32), primitive.get("mode", _TRIANGLES))
    ids = _attribute(data, primitive, SEMANTIC_ATTRIBUTE, 1)
    return Part(
        vertices,
        triangles,
        semantic_ids=None if ids is None else ids[triangles[:, 0], 0],
        double_sided=bool(_material(data, primitive).get("doubleSided")),
    )


def _triangulate(corners: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES or len(corners) < 3:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    triangles = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
    if mode == _FAN:
        triangles[:, 0] = corners[0]
    else:
        triangles[1::2] = triangles[1::2][:, [0, 2, 1]]
    return triangles


class _MaterialReader:
    """Gives parts their colours and cut-outs, opening each image once however many materials use it."""

    def __init__(self, data: GltfData, colored: bool) -> None:
        self._data, self._colored = data, colored
        self._images: dict[tuple[int, float | None, bool, bool], Texture] = {}
        self._thumbnail = functools.cache(self._read_thumbnail)

    def apply(self, part: Part, primitive: Json) -> Part:
        material = _material(self._data, primitive)
        factor, texture_use, glows = _base_color(material)
        cutoff = _alpha_cutoff(material, factor)
        if self._colored:
            colors = _attribute(self._data, primitive, "COLOR_0", 3, 4)
            part = replace(
                part,
                base_color=tuple(float(factor[channel]) for channel in range(3)),
                colors=None if colors is None else unit_range(colors[:, :3]),
                unlit=glows or "KHR_materials_unlit" in material.get("extensions", {}),
            )
        if texture_use is None or (cutoff is None and not self._colored):
            return part
        name, uvs = self._uvs(primitive, texture_use)
        if uvs is None:
            raise ValueError(f"a mesh with the textured material {primitive['material']} has no {name}")
        return self._wrap(part, self._data.entry("textures", texture_use["index"]), uvs, cutoff)

    def for_lighting(self, part: Part, primitive: Json) -> Part:
        """Add its normals and its `Material` to a part that has been through `apply`."""
        normals = _attribute(self._data, primitive, "NORMAL", 3)
        part = replace(part, normals=None if normals is None else unit_vectors(normals.astype(np.float32)))
        if "material" not in primitive:
            return part
        material = _material(self._data, primitive)
        surface, (_, shown, glows) = material.get("pbrMetallicRoughness", {}), _base_color(material)
        texel, (_, roughness, metallic), glow = (
            self._mean_texel(part, primitive, use)
            for use in (shown, surface.get("metallicRoughnessTexture"), material.get("emissiveTexture"))
        )
        shading = Material(
            "phong" if "KHR_materials_unlit" in material.get("extensions", {}) else "pbr",  # Habitat lights even those.
            diffuse=part.base_color,
            metallic=metallic * surface.get("metallicFactor", 1),
            roughness=roughness * surface.get("roughnessFactor", 1),
            emissive=tuple(glow * material.get("emissiveFactor", 0)),
            texel=tuple(texel),
        )
        if glows and shading.shader == "pbr":  # Its texture is the glow, and what takes the light has none.
            base = np.divide(surface.get("baseColorFactor", (1, 1, 1))[:3], texel.clip(1 / 255))
            part = replace(part, base_color=tuple(base))
        return replace(part, material=shading)

    def _uvs(self, primitive: Json, texture_use: Json) -> tuple[str, np.ndarray | None]:
        transform = texture_use.get("extensions", {}).get("KHR_texture_transform", {})
        name = f"TEXCOORD_{transform.get('texCoord', texture_use.get('texCoord', 0))}"
        uvs = _attribute(self._data, primitive, name, 2)
        return name, _transform_uvs(uvs, transform) if transform and uvs is not None else uvs

    def _mean_texel(self, part: Part, primitive: Json, texture_use: Json | None) -> np.ndarray:
        """The mean over a part's triangles, since much of an atlas is unused."""
        if texture_use is None or (uvs := self._uvs(primitive, texture_use)[1]) is None:
            return np.ones(3)
        triangles = part.triangles[:: 1 + len(part.triangles) // _THUMBNAIL_SIDE**2]
        places = np.nan_to_num(_SAMPLE_WEIGHTS @ uvs[triangles] % 1).reshape(-1, 2) * _THUMBNAIL_SIDE
        columns, rows = places.astype(int).T % _THUMBNAIL_SIDE
        texture = self._data.entry("textures", texture_use["index"])
        return self._thumbnail(_image_index(texture))[rows, columns].mean(axis=0)

    def _read_thumbnail(self, index: int) -> np.ndarray:
        return read_thumbnail(self._data.path, self._name(index), self._data.image(index), _THUMBNAIL_SIDE)

    def _name(self, index: int) -> str:
        uri = self._data.entry("images", index).get("uri", "data:")
        return str(index) if uri.startswith("data:") else unquote(uri)

    def _wrap(self, part: Part, texture: Json, uvs: np.ndarray, cutoff: float | None) -> Part:
        """Express a sampler's two wrap modes with the single choice that a Texture has."""
        sampler = self._data.entry("samplers", texture["sampler"]) if "sampler" in texture else {}
        modes = np.array([sampler.get("wrapS", REPEAT), sampler.get("wrapT", REPEAT)])
        clamped, mirrors = modes == CLAMP, modes == MIRROR
        uvs = uvs / (1 + mirrors).astype(np.float32)
        repeats = not clamped.any() or bool((np.abs(uvs[:, ~clamped] - 0.5) > 0.5).any())
        image = self._image(_image_index(texture), cutoff, *mirrors.tolist())
        if repeats and clamped.any():
            half_texel = 0.5 / np.array([image.width, image.height]) if self._colored else 1e-4
            uvs = np.where(clamped, uvs.clip(half_texel, 1 - half_texel), uvs)
        return replace(part, texture=replace(image, repeats=repeats, filters=filters_of(sampler)), uvs=uvs)

    def _image(self, index: int, cutoff: float | None, mirror_across: bool, mirror_down: bool) -> Texture:
        key, data = (index, cutoff, mirror_across, mirror_down), self._data
        if key not in self._images:
            name = self._name(index)
            image = open_texture(data.path, name, data.image(index)) if self._colored else None
            if cutoff is not None:
                image = cut_out(image, lambda: read_mask(data.path, name, data.image(index), cutoff))
            assert image
            self._images[key] = mirrored(image, mirror_across, mirror_down) if mirror_across or mirror_down else image
        return self._images[key]


def _alpha_cutoff(material: Json, factor: list[float]) -> float | None:
    """The least alpha of a texel that is drawn. Nothing is blended, so what would be is cut at a half."""
    mode = material.get("alphaMode", "OPAQUE")
    if mode == "MASK":
        return material.get("alphaCutoff", 0.5) / max(factor[3] if len(factor) > 3 else 1, 1e-6)
    return 0.5 if mode == "BLEND" else None


def _base_color(material: Json) -> tuple[list[float], Json | None, bool]:
    metallic = material.get("pbrMetallicRoughness", {})
    factor, texture_use = metallic.get("baseColorFactor", [1, 1, 1]), metallic.get("baseColorTexture")
    glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
    if texture_use is None and glossy is not None:
        factor, texture_use = glossy.get("diffuseFactor", [1, 1, 1]), glossy.get("diffuseTexture")
    # Some exporters make a scan unlit by having it glow.
    if texture_use is None and "emissiveTexture" in material and any(material.get("emissiveFactor", ())):
        return material["emissiveFactor"], material["emissiveTexture"], True
    return factor, texture_use, False


def _image_index(texture: Json) -> int:
    """The plain image if there is one, which needs no transcoder; else that of a Basis, KTX2 or WebP extension."""
    for holder in (texture, *texture.get("extensions", {}).values()):
        if "source" in holder:
            return holder["source"]
    raise ValueError("a texture has no image")


def _transform_uvs(uvs: np.ndarray, transform: Json) -> np.ndarray:
    angle = transform.get("rotation", 0)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return (uvs * np.array(transform.get("scale", (1, 1)), np.float64)) @ turn + transform.get("offset", (0, 0))
