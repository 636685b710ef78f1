"""Writes a Mesh as a .glb scene in Habitat's convention: Z up and unlit."""

import io
import json
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from navarena_gym.core.errors import SettingError
from navarena_gym.scenes.meshes.gltf_data import (
    CLAMP,
    COMPONENT_TYPES,
    REPEAT,
    SEMANTIC_ATTRIBUTE,
    WIDTHS,
    Json,
    filter_codes,
)
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.meshes.parts import group_rows
from navarena_gym.scenes.meshes.sources import GENERATOR
from navarena_gym.storage.files import atomic_write

_VERTEX_DATA, _INDEX_DATA = 34962, 34963
_UNLIT = "KHR_materials_unlit"
# glTF allows no 32-bit integers in vertex attributes, and floats are exact only this far.
_MAX_SEMANTIC_ID = 2**24


def write_glb(mesh: Mesh, path: Path) -> None:
    """Write a mesh atomically. `MeshFile(path).load(colored=True)` returns its triangles, grouped by texture.

    Args:
        mesh: The mesh, with Y up.
        path: The `.glb` file to write.

    Raises:
        SettingError: The mesh has no triangles, has a semantic id above 2**24, or needs 4 GB or more.
    """
    if not len(mesh.triangles):
        raise SettingError(f"Cannot write {path}: the mesh has no triangles")
    if mesh.semantic_ids is not None and np.abs(mesh.semantic_ids).max() > _MAX_SEMANTIC_ID:
        raise SettingError(f"Cannot write {path}: semantic ids go up to {_MAX_SEMANTIC_ID:,}")
    builder = _Builder(mesh.lit_colors)
    texture_ids = np.full(len(mesh.triangles), -1) if mesh.texture_ids is None else mesh.texture_ids
    for texture_id, rows in group_rows(texture_ids):
        builder.add_node(mesh, rows, mesh.textures[texture_id] if texture_id >= 0 else None)

    text = json.dumps(builder.document(), separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-len(text) % 4)
    size = 28 + len(text) + len(builder.buffer)
    if size >= 2**32:
        raise SettingError(f"Cannot write {path}: a .glb file holds 4 GB at most")
    with atomic_write(Path(path)) as file:
        file.write(struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text)
        file.write(struct.pack("<I4s", len(builder.buffer), b"BIN\0"))
        file.write(builder.buffer)


class _Builder:
    def __init__(self, levels: np.ndarray | None) -> None:
        self.buffer = bytearray()
        self._entries: dict[str, list[Json]] = defaultdict(list)
        self._levels = levels

    def document(self) -> Json:
        return {
            "asset": {"version": "2.0", "generator": GENERATOR},
            "extensionsUsed": [_UNLIT],
            "scene": 0,
            "scenes": [{"nodes": list(range(len(self._entries["nodes"])))}],
            "buffers": [{"byteLength": len(self.buffer)}],
            **self._entries,
        }

    def add_node(self, mesh: Mesh, rows: np.ndarray, texture: Texture | None) -> None:
        corners = mesh.triangles[rows].ravel().astype(np.int64)
        ids = np.zeros_like(corners) if mesh.semantic_ids is None else np.repeat(mesh.semantic_ids[rows], 3)
        # A vertex that two labels share is written once for each.
        keys = ids.astype(np.int64) * len(mesh.vertices) + corners
        _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
        used = corners[firsts]

        x, y, z = mesh.vertices[used].astype(np.float32).T
        positions = np.column_stack([x, -z, y])
        bounds = {"min": positions.min(axis=0).tolist(), "max": positions.max(axis=0).tolist()}
        attributes = {"POSITION": self._add_accessor(positions, _VERTEX_DATA, **bounds)}
        if texture is not None and mesh.uvs is not None:
            attributes["TEXCOORD_0"] = self._add_accessor(mesh.uvs[used].astype(np.float32), _VERTEX_DATA)
        if self._levels is not None or texture is None:  # Without either, a reader would shade what is plain white.
            colors = np.full((len(used), 4), 255, np.uint8)
            colors[:, :3] = 255 if self._levels is None else self._levels[used].clip(0, 255).round()
            attributes["COLOR_0"] = self._add_accessor(colors, _VERTEX_DATA, normalized=True)
        if mesh.semantic_ids is not None:
            attributes[SEMANTIC_ATTRIBUTE] = self._add_accessor(ids[firsts, None].astype(np.float32), _VERTEX_DATA)
        primitive = {
            "attributes": attributes,
            "indices": self._add_accessor(indices.reshape(-1, 1).astype(np.uint32), _INDEX_DATA),
            "material": self._add_material(texture),
        }
        self._add("nodes", mesh=self._add("meshes", primitives=[primitive]))

    def _add_material(self, texture: Texture | None) -> int:
        surface: Json = {"metallicFactor": 0}
        if texture is not None:
            encoded = io.BytesIO()
            Image.fromarray(texture.pixels()).save(encoded, "PNG", compress_level=3)
            image = self._add("images", bufferView=self._add_view(encoded.getvalue()), mimeType="image/png")
            wrap = REPEAT if texture.repeats else CLAMP
            sampler = self._add("samplers", **filter_codes(texture.filters), wrapS=wrap, wrapT=wrap)
            surface["baseColorTexture"] = {"index": self._add("textures", source=image, sampler=sampler)}
        return self._add("materials", pbrMetallicRoughness=surface, extensions={_UNLIT: {}})

    def _add_accessor(self, values: np.ndarray, target: int, **fields: object) -> int:
        return self._add(
            "accessors",
            bufferView=self._add_view(values.tobytes(), target=target),
            componentType=next(code for code, dtype in COMPONENT_TYPES.items() if values.dtype == dtype),
            type=next(name for name, width in WIDTHS.items() if width == values.shape[1]),
            count=len(values),
            **fields,
        )

    def _add_view(self, content: bytes, **fields: object) -> int:
        view = self._add("bufferViews", buffer=0, byteOffset=len(self.buffer), byteLength=len(content), **fields)
        self.buffer += content + bytes(-len(content) % 4)
        return view

    def _add(self, kind: str, /, **fields: object) -> int:
        self._entries[kind].append(fields)
        return len(self._entries[kind]) - 1
