"""The PLY layout of 3D Gaussian splatting: opacities are logits, scales are logarithms and rot_0 is w."""

import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from navarena_gym.scenes.meshes.ply_data import Element, PlyData
from navarena_gym.scenes.splats import packed
from navarena_gym.scenes.splats.cloud import DEGREE_ZERO, MAX_COEFFICIENTS, Splats, check_splat_count
from navarena_gym.scenes.splats.values import splats_from_trained

_POSITION, _COLOR, _OPACITY = ("x", "y", "z"), ("f_dc_0", "f_dc_1", "f_dc_2"), ("opacity",)
_SCALE, _WXYZ = ("scale_0", "scale_1", "scale_2"), ("rot_0", "rot_1", "rot_2", "rot_3")
_XYZW = _WXYZ[1:] + _WXYZ[:1]
_RGB = ("red", "green", "blue")  # Some exporters write these in place of the harmonics of degree 0.
_LABEL = "semantic_id"
_COMPRESSED = "packed_position"
_ROWS_AT_ONCE = 4096  # Few enough to stay in the cache while their columns are picked out.
# Not every reader takes infinities, so these are written for an opacity of 0 or 1 and a scale of 0.
_GREATEST_LOGIT, _LEAST_LOG_SCALE = 20.0, -30.0


def conversion_advice(path: Path) -> str:
    return (
        "convert it to a plain .ply with PlayCanvas's tool (npm install -g @playcanvas/splat-transform):"
        f" splat-transform {shlex.quote(path.name)} converted.ply"
    )


def holds_gaussians(path: Path) -> bool:
    return PlyData(path).holds_gaussians


def check_header(path: Path) -> None:
    """Raise if `path` is truncated, or lacks a property that splats need."""
    _open(path)


def read(path: Path) -> Splats:
    """Read the splats of `path`, in its own frame."""
    data = _open(path)
    vertex = data.elements["vertex"]
    if _COMPRESSED in vertex.properties:
        return packed.read(path)
    data.read_body()
    # 2D Gaussian splatting gives its discs no third scale.
    vertex.values.setdefault("scale_2", np.broadcast_to(-np.inf, vertex.count))
    rest, color = _harmonic_names(vertex), _color_names(vertex)
    with np.errstate(over="ignore", invalid="ignore"):
        columns = [_columns(vertex, names) for names in (_POSITION, color, _OPACITY, _SCALE, _XYZW)]
        harmonics = _columns(vertex, rest).reshape(vertex.count, -1, 3) if rest else None
    if color == _RGB:
        is_in_bytes = vertex.properties["red"].code not in "fd" or (columns[1] > 1.5).any()
        columns[1] = (columns[1] / (255 if is_in_bytes else 1) - 0.5) / DEGREE_ZERO
    labels = _labels(vertex.values[_LABEL]) if _LABEL in vertex.values else None
    return splats_from_trained(columns[0], columns[1], columns[2], columns[3], columns[4], harmonics, labels)


def write(splats: Splats, file: BinaryIO) -> None:
    rest = [] if splats.harmonics is None else [f"f_rest_{index}" for index in range(3 * splats.harmonics.shape[1])]
    names = [*_POSITION, "nx", "ny", "nz", *_COLOR, *rest, *_OPACITY, *_SCALE, *_WXYZ]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(splats)}"]
    header += [f"property float {name}" for name in names]
    if splats.semantic_ids is not None:
        header.append(f"property int {_LABEL}")
    file.write("\n".join([*header, "end_header\n"]).encode())
    for start in range(0, len(splats), _ROWS_AT_ONCE):
        file.write(_rows(splats.take(slice(start, start + _ROWS_AT_ONCE))).tobytes())


def _rows(splats: Splats) -> np.ndarray:
    opacities = splats.opacities.astype(np.float64).clip(0, 1)
    with np.errstate(divide="ignore"):
        logits = np.log(opacities / (1 - opacities)).clip(-_GREATEST_LOGIT, _GREATEST_LOGIT)
        log_scales = np.log(np.abs(splats.scales)).clip(_LEAST_LOG_SCALE)
    columns = [splats.positions, np.zeros_like(splats.positions), (splats.colors - 0.5) / DEGREE_ZERO]
    if splats.harmonics is not None:
        columns.append(splats.harmonics.transpose(0, 2, 1).reshape(len(splats), -1))
    words = np.column_stack([*columns, logits, log_scales, np.roll(splats.rotations, 1, axis=1)]).astype("<f4")
    if splats.semantic_ids is None:
        return words
    return np.column_stack([words.view("<i4"), splats.semantic_ids]).astype("<i4")


def _open(path: Path) -> PlyData:
    data = PlyData(path)
    vertex = data.elements.get("vertex", Element(0))
    if _COMPRESSED in vertex.properties:
        data.check_length()
        packed.check_header(path)
        return data
    if not vertex.count:
        raise ValueError("it is empty: its header announces no vertices")
    if not data.holds_gaussians:
        if any(data.elements.get(name, Element(0)).count for name in ("face", "tristrips")):
            raise ValueError("it is a triangle mesh, not Gaussian splats: open it as a mesh scene")
        raise ValueError("it is a plain point cloud, with no opacities, scales or rotations: use a trainer's output")
    needed = (*_POSITION, *_color_names(vertex), *_OPACITY, *_SCALE[:2], *_WXYZ, *_harmonic_names(vertex))
    if missing := [name for name in needed if name not in vertex.properties]:
        raise ValueError(f"its Gaussians lack {', '.join(missing)}")
    for name, declared in vertex.properties.items():
        if name in (*needed, *_SCALE, _LABEL) and declared.length_code:
            raise ValueError(f"{name} must be one number, not a list")
        if name in (*_COLOR, *_OPACITY, *_SCALE) and declared.code not in "fd":
            raise ValueError(f"{name} is an integer, so the file is quantised in some way: export it with floats")
    check_splat_count(vertex.count)
    data.check_length()
    return data


def _color_names(vertex: Element) -> tuple[str, ...]:
    return _RGB if _COLOR[0] not in vertex.properties and _RGB[0] in vertex.properties else _COLOR


def _harmonic_names(vertex: Element) -> tuple[str, ...]:
    """Up to degree 3, a coefficient at a time. The file has all of red, then green, then blue."""
    total = sum(name.startswith("f_rest_") for name in vertex.properties)
    each = total // 3
    if total != 3 * (math.isqrt(each + 1) ** 2 - 1):
        raise ValueError(f"it has {total} f_rest properties; whole degrees of harmonics give 0, 9, 24, 45, 72 or so on")
    indices = range(min(each, MAX_COEFFICIENTS))
    return tuple(f"f_rest_{channel * each + index}" for index in indices for channel in range(3))


def _columns(vertex: Element, names: Sequence[str]) -> np.ndarray:
    table = np.empty((vertex.count, len(names)), np.float32)
    for start in range(0, vertex.count, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        for column, name in enumerate(names):
            table[rows, column] = vertex.values[name][rows]
    return table


def _labels(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        labels = values.astype(np.int32)
    if (labels != values).any():
        raise ValueError(f"{_LABEL} has values that are not whole numbers of 32 bits")
    return labels
