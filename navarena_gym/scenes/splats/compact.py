"""The .splat format: 32 bytes a Gaussian and no header."""

from pathlib import Path

import numpy as np

from navarena_gym.scenes.splats.cloud import Splats, check_splat_count, unit_quaternions
from navarena_gym.scenes.splats.values import finite_splats, sigmoid

_RECORD = np.dtype([("position", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("wxyz", "u1", 4)])
_RECORDS_JUDGED = 1024


def check_header(path: Path) -> None:
    with path.open("rb") as file:
        beginning = file.read(_RECORDS_JUDGED * _RECORD.itemsize)
    if beginning.startswith((b"ply\n", b"ply\r")):
        raise ValueError("it is a PLY file: give it the ending .ply")
    # With no header to go by, other formats are told by their records.
    records = np.frombuffer(beginning, _RECORD, len(beginning) // _RECORD.itemsize)
    lengths = np.linalg.norm(records["wxyz"] / 128 - 1, axis=1)
    plausible = (np.abs(lengths - 1) < 0.25) & ~(records["scale"] < 0).any(axis=1)
    if 2 * np.count_nonzero(plausible) < len(records):
        raise ValueError("not a .splat file: most of its records have a negative scale or no unit quaternion")
    count, spare = divmod(path.stat().st_size, _RECORD.itemsize)
    if spare:
        raise ValueError(f"truncated: it ends {spare} bytes into a splat of {_RECORD.itemsize}")
    check_splat_count(count)


def read(path: Path) -> Splats:
    check_header(path)
    records = np.fromfile(path, _RECORD)
    positions, scales = (records[name].astype(np.float32) for name in ("position", "scale"))
    rotations = np.roll(records["wxyz"], -1, axis=1).astype(np.float32) - 128
    levels, full = records["rgba"], np.float32(255)
    return finite_splats(Splats(positions, np.abs(scales), rotations, levels[:, 3] / full, levels[:, :3] / full))


def encode(splats: Splats, least_opacity_logit: float, sort: bool) -> np.ndarray:
    records = np.empty(len(splats), _RECORD)
    records["position"], records["scale"] = splats.positions, splats.scales
    records["rgba"] = _as_bytes(255 * np.column_stack([splats.colors, splats.opacities]))
    records["wxyz"] = _as_bytes(128 * np.roll(unit_quaternions(splats.rotations), 1, axis=1) + 128)
    kept = np.flatnonzero(splats.opacities >= sigmoid(least_opacity_logit))
    if sort:
        weights = splats.scales.prod(axis=1, dtype=np.float64) * splats.opacities
        kept = kept[np.argsort(-weights[kept], kind="stable")]
    return records[kept]


def _as_bytes(levels: np.ndarray) -> np.ndarray:
    return np.rint(levels).clip(0, 255).astype(np.uint8)
