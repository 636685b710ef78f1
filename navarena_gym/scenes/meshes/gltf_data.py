"""The storage layer of glTF 2.0: the GLB container, buffers, views, accessors, their compression, and samplers."""

import base64
import functools
import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np

from navarena_gym.core.errors import import_extra
from navarena_gym.scenes.meshes.mesh import Filter, Filters
from navarena_gym.scenes.meshes.parts import check_indices, check_size
from navarena_gym.scenes.meshes.sources import Span, find_side_file

Json = dict[str, Any]

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
SEMANTIC_ATTRIBUTE = "_SEMANTIC_ID"

_MAGNIFY: dict[int, Filter] = {9728: "nearest", 9729: "linear"}
_MINIFY_AND_MIPMAP: dict[int, tuple[Filter, Filter | None]] = {
    9728: ("nearest", None),
    9729: ("linear", None),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", "linear"),
    9987: ("linear", "linear"),
}

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_FILTERS = {"OCTAHEDRAL": "decode_filter_oct", "QUATERNION": "decode_filter_quat", "EXPONENTIAL": "decode_filter_exp"}


class GltfData:
    """A .glb or .gltf file of which only the JSON has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        file = Span.whole(path)
        is_binary = Span(path, 0, min(4, file.size)).read() == b"glTF"
        text, self._binary_chunk = _split_glb(file) if is_binary else (file, None)
        opening = text.part(0, min(4096, text.size), "the JSON").read()
        if not opening.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
            raise ValueError(f"not a glTF file: it starts with {Span(path, 0, min(40, file.size)).read()!r}")
        try:
            self.json: Json = json.loads(text.read())
        except ValueError as error:
            raise ValueError(f"its JSON is truncated or damaged: {error}") from error
        version = self.json.get("asset", {}).get("version")
        if not str(version).startswith("2"):
            raise ValueError(f"not a glTF 2 file: its asset version is {version!r}")
        self._buffers: dict[int, Span] = {}
        self._unpacked_views: dict[int, Span] = {}
        self._unpacked_draco: tuple[int, dict[str, np.ndarray]] | None = None

    def side_file_names(self) -> list[str]:
        uris = [entry.get("uri") for kind in ("buffers", "images") for entry in self.json.get(kind, [])]
        return [unquote(uri) for uri in uris if uri and not uri.startswith("data:")]

    def entry(self, kind: str, index: int) -> Json:
        entries = self.json.get(kind, [])
        if not isinstance(index, int) or not 0 <= index < len(entries):
            raise ValueError(f"it refers to {kind}[{index!r}], but has {len(entries)} {kind}")
        return entries[index]

    def image(self, index: int) -> Span:
        image = self.entry("images", index)
        return self._view(image["bufferView"]) if "bufferView" in image else self._follow(image["uri"])

    def count(self, accessor: int) -> int:
        count = self.entry("accessors", accessor)["count"]
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"accessor {accessor} has the count {count!r}")
        return count

    def array(self, index: int, *widths: int) -> np.ndarray:
        """An accessor's (count, width) values, with normalised integers as floats."""
        accessor, count = self.entry("accessors", index), self.count(index)
        check_size(vertices=count)
        dtype, width = np.dtype(COMPONENT_TYPES[accessor["componentType"]]), WIDTHS[accessor["type"]]
        if width not in widths:
            raise ValueError(f"accessor {index} is a {accessor['type']}, which does not fit its use")
        if "bufferView" not in accessor and index in self._draco_accessors:
            values = self._from_draco(*self._draco_accessors[index], width, dtype)
        elif "bufferView" in accessor:
            values = self._rows(accessor, count, width, dtype)
        elif count <= self._stored_bytes(accessor):
            values = np.zeros((count, width), dtype)
        else:
            raise ValueError(f"accessor {index} has {count:,} rows but no data for them")
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(COMPONENT_TYPES[sparse["indices"]["componentType"]])
            rows = self._rows(sparse["indices"], sparse["count"], 1, index_type)[:, 0]
            check_indices(rows, count, "sparse")
            values = values.copy()
            values[rows] = self._rows(sparse["values"], sparse["count"], width, dtype)
        return unit_range(values) if accessor.get("normalized") else values

    @functools.cached_property
    def _draco_accessors(self) -> dict[int, tuple[Json, str]]:
        """For each accessor whose values are in a primitive's Draco data: that extension, and their name in it."""
        found: dict[int, tuple[Json, str]] = {}
        for primitive in (one for mesh in self.json.get("meshes", []) for one in mesh.get("primitives", [])):
            if draco := primitive.get("extensions", {}).get(DRACO):
                accessors = {name: primitive["attributes"].get(name) for name in draco["attributes"]}
                accessors["indices"] = primitive.get("indices")
                found |= {accessor: (draco, name) for name, accessor in accessors.items()}
        return found

    def _from_draco(self, draco: Json, name: str, width: int, dtype: np.dtype) -> np.ndarray:
        """Encoders often state the counts from before they merged vertices, so the data's own are believed."""
        view = draco["bufferView"]
        if not self._unpacked_draco or self._unpacked_draco[0] != view:
            self._unpacked_draco = view, _unpack_draco(self.path, self._view(view).read(), draco["attributes"])
        values = self._unpacked_draco[1][name]
        return values.reshape(-1, width).astype(np.uint32 if name == "indices" else dtype)

    def _stored_bytes(self, accessor: Json) -> int:
        """What has been opened so far. An accessor of zeros takes no room, but no real one has more rows than this."""
        if sparse := accessor.get("sparse"):
            self._view(sparse["values"]["bufferView"])
        return self.path.stat().st_size + sum(buffer.size for buffer in self._buffers.values())

    def _rows(self, place: Json, count: int, width: int, dtype: np.dtype) -> np.ndarray:
        view, row_size = place["bufferView"], width * dtype.itemsize
        stride = self.entry("bufferViews", view).get("byteStride") or row_size
        if stride < row_size:
            raise ValueError(f"buffer view {view} has a stride of {stride} for rows of {row_size} bytes")
        size = stride * (count - 1) + row_size if count else 0
        content = self._view(view).part(place.get("byteOffset", 0), size, f"an accessor of buffer view {view}").read()
        return np.ndarray((count, width), dtype, content, strides=(stride, dtype.itemsize))

    def _view(self, index: int) -> Span:
        view = self.entry("bufferViews", index)
        packed = next((view["extensions"][name] for name in MESHOPT if name in view.get("extensions", {})), None)
        if index in self._unpacked_views:
            return self._unpacked_views[index]
        place = packed or view
        span = self._buffer(place["buffer"]).part(
            place.get("byteOffset", 0), place["byteLength"], f"buffer view {index}"
        )
        if packed:
            span = self._unpacked_views[index] = Span.whole(_unpack_meshopt(self.path, span.read(), packed))
        return span

    def _buffer(self, index: int) -> Span:
        if index not in self._buffers:
            uri = self.entry("buffers", index).get("uri")
            content = self._follow(uri) if uri else self._binary_chunk
            if content is None:
                raise ValueError(f"buffer {index} has no data")
            self._buffers[index] = content
        return self._buffers[index]

    def _follow(self, uri: str) -> Span:
        if not uri.startswith("data:"):
            return Span.whole(find_side_file(self.path, unquote(uri)))
        media_type, _, payload = uri.partition(",")
        return Span.whole(base64.b64decode(payload) if media_type.endswith(";base64") else unquote_to_bytes(payload))


def unit_range(values: np.ndarray) -> np.ndarray:
    """Integers as fractions of their type's largest value."""
    if values.dtype.kind == "f":
        return values
    return np.maximum(values.astype(np.float32) / np.float32(np.iinfo(values.dtype).max), -1)


def _split_glb(file: Span) -> tuple[Span, Span | None]:
    version, size = struct.unpack("<4xII", file.part(0, 12, "the header").read())
    if version != 2:
        raise ValueError(f"not a glTF 2 file: its container's version is {version}")
    file = file.part(0, size, "the file")
    chunks: dict[bytes, Span] = {}
    position = 12
    while position + 8 <= size and len(chunks) < 2:
        length, kind = struct.unpack("<I4s", file.part(position, 8, "a chunk").read())
        if not chunks and kind != b"JSON":
            break
        chunks[kind] = file.part(position + 8, length, "a chunk")
        position += 8 + length
    if not chunks:
        raise ValueError("damaged: it has no JSON chunk")
    return chunks[b"JSON"], chunks.get(b"BIN\0")


def filters_of(sampler: Json) -> Filters:
    """Return the filters of a glTF `sampler`. One that is absent, or that glTF does not allow there, is linear."""
    minify, mipmap = _MINIFY_AND_MIPMAP.get(sampler.get("minFilter", 0), ("linear", "linear"))
    return Filters(_MAGNIFY.get(sampler.get("magFilter", 0), "linear"), minify, mipmap)


def filter_codes(filters: Filters) -> Json:
    """Return the fields of a glTF sampler that has these `filters`."""
    minifying = filters.minify, filters.mipmap
    return {
        "magFilter": next(code for code, magnify in _MAGNIFY.items() if magnify == filters.magnify),
        "minFilter": next(code for code, pair in _MINIFY_AND_MIPMAP.items() if pair == minifying),
    }


def _unpack_draco(path: Path, content: bytes, attribute_ids: Mapping[str, int]) -> dict[str, np.ndarray]:
    """Return the values of each attribute of one primitive by name, and its `indices`."""
    draco = import_extra("DracoPy", "draco", f"{path} has Draco-compressed geometry, which")
    try:
        mesh = draco.decode(content)
    except Exception as error:  # Its errors derive from nothing narrower.
        raise ValueError(f"its Draco data is damaged: {error}") from error
    arrays = {name: mesh.get_attribute_by_unique_id(number)["data"] for name, number in attribute_ids.items()}
    return arrays | {"indices": np.reshape(mesh.faces, (-1, 1))}


def _unpack_meshopt(path: Path, content: bytes, view: Mapping[str, Any]) -> bytes:
    """Return the bytes of one buffer view."""
    meshopt = import_extra("meshoptimizer", "meshopt", f"{path} has meshopt-compressed geometry, which")
    count, stride, filter_name = view["count"], view["byteStride"], view.get("filter", "NONE")
    check_size(vertices=count)
    if filter_name != "NONE" and filter_name not in _FILTERS:
        raise ValueError(f"its meshopt filter {filter_name} is not read: export it again with another")
    if filter_name in ("OCTAHEDRAL", "QUATERNION") and stride not in (4, 8)[filter_name == "QUATERNION" :]:
        raise ValueError(f"its meshopt filter {filter_name} cannot have a stride of {stride}")
    if view["mode"] == "TRIANGLES" and count % 3:
        raise ValueError(f"its meshopt triangles have {count:,} corners")
    decode = {
        "ATTRIBUTES": functools.partial(meshopt.decode_vertex_buffer, count, stride),
        "TRIANGLES": functools.partial(meshopt.decode_index_buffer, count, 4),
        "INDICES": functools.partial(meshopt.decode_index_sequence, count, 4),
    }[view["mode"]]
    try:
        values = decode(content)
    except RuntimeError as error:
        raise ValueError(f"its meshopt data is damaged: {error}") from error
    if view["mode"] != "ATTRIBUTES":
        return values.astype({2: "<u2", 4: "<u4"}[stride]).tobytes()
    return (
        values if filter_name == "NONE" else getattr(meshopt, _FILTERS[filter_name])(values, count, stride)
    ).tobytes()
