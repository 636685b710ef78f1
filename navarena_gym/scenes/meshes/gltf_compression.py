"""Unpacks the two kinds of compressed geometry that glTF files have, each with its own library."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import import_extra
from navarena_gym.scenes.meshes.parts import check_size

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_FILTERS = {"OCTAHEDRAL": "decode_filter_oct", "QUATERNION": "decode_filter_quat", "EXPONENTIAL": "decode_filter_exp"}


def unpack_draco(path: Path, content: bytes, attribute_ids: Mapping[str, int]) -> dict[str, np.ndarray]:
    """Return the values of each attribute of one primitive by name, and its `indices`."""
    draco = import_extra("DracoPy", "draco", f"{path} has Draco-compressed geometry, which")
    try:
        mesh = draco.decode(content)
    except Exception as error:  # Its errors derive from nothing narrower.
        raise ValueError(f"its Draco data is damaged: {error}") from error
    arrays = {name: mesh.get_attribute_by_unique_id(number)["data"] for name, number in attribute_ids.items()}
    return arrays | {"indices": np.reshape(mesh.faces, (-1, 1))}


def unpack_meshopt(path: Path, content: bytes, view: Mapping[str, Any]) -> bytes:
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
