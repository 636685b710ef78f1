"""Turns splats into the one buffer that drawing reads. `layout.py` describes it."""

import numpy as np

from navarena_gym.kernels.decorators import kernel
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.splats import layout
from navarena_gym.rendering.splats.layout import RECORD_WORDS
from navarena_gym.rendering.splats.rules import LEAST_ALPHA
from navarena_gym.rendering.splats.tree import build_tree
from navarena_gym.scenes.splats.cloud import Splats, check_splat_count

_GREATEST_SCALE = 1e9  # Fills any picture, and can still be squared in float32 once projected.


def prepare_splats(splats: Splats) -> PackedArrays:
    """Build the tree that drawing splats needs.

    Args:
        splats: The splats, with Y up. Those too faint to change a pixel are dropped.

    Returns:
        One buffer that holds no pointers, so it can be stored and mapped at any address.

    Raises:
        ValueError: An array has the wrong shape or type, a value is not finite, or there are too many splats.
    """
    splats.check_shapes()
    check_splat_count(len(splats))
    positions, scales, rotations, opacities, colors = (
        _finite(name, getattr(splats, name)) for name in ("positions", "scales", "rotations", "opacities", "colors")
    )
    harmonics = None if splats.harmonics is None else _finite("harmonics", splats.harmonics)
    scales = np.minimum(np.abs(scales), np.float32(_GREATEST_SCALE))
    ranks, nodes = build_tree(positions, scales, np.flatnonzero(opacities >= LEAST_ALPHA))

    count = len(ranks)
    words = {
        layout.RECORDS: count * RECORD_WORDS,
        layout.HARMONICS: 0 if harmonics is None else count * harmonics.shape[1] * 3 + 1,
        layout.LABELS: 0 if splats.semantic_ids is None else count,
        layout.RANKS: count,
        layout.NODES: nodes.size,
    }
    packed = PackedArrays.empty([4 * words[section] for section in sorted(words)])
    _store_records(ranks, positions, scales, rotations, opacities, colors, packed.section(layout.RECORDS, np.float32))
    if harmonics is not None:
        in_order = packed.section(layout.HARMONICS, np.float32)[:-1].reshape(count, *harmonics.shape[1:])
        harmonics.take(ranks, axis=0, out=in_order, mode="clip")  # The default mode would make a copy first.
    if splats.semantic_ids is not None:
        packed.section(layout.LABELS, np.int32)[:] = splats.semantic_ids[ranks]
    packed.section(layout.RANKS, np.int32)[:] = ranks
    packed.section(layout.NODES, np.float32)[:] = nodes
    return packed


def _finite(name: str, array: np.ndarray) -> np.ndarray:
    """In the one form that the kernels are compiled for."""
    with np.errstate(over="ignore"):
        array = np.require(array, np.float32, ["C", "A", "W"])
    if not np.isfinite(array).all():
        raise ValueError(f"the splats' {name} must be finite")
    return array


@kernel
def _store_records(
    ranks: np.ndarray,
    positions: np.ndarray,
    scales: np.ndarray,
    rotations: np.ndarray,
    opacities: np.ndarray,
    colors: np.ndarray,
    records: np.ndarray,
) -> None:
    for number in range(len(ranks)):
        rank, record = ranks[number], number * RECORD_WORDS
        x, y = np.float64(rotations[rank, 0]), np.float64(rotations[rank, 1])
        z, w = np.float64(rotations[rank, 2]), np.float64(rotations[rank, 3])
        twice = 2 / max(x * x + y * y + z * z + w * w, 1e-300)
        axes = (
            (1 - twice * (y * y + z * z), twice * (x * y + z * w), twice * (x * z - y * w)),
            (twice * (x * y - z * w), 1 - twice * (x * x + z * z), twice * (y * z + x * w)),
            (twice * (x * z + y * w), twice * (y * z - x * w), 1 - twice * (x * x + y * y)),
        )
        records[record + 3] = min(opacities[rank], 1.0)
        for axis in range(3):
            records[record + axis] = positions[rank, axis]
            for component in range(3):
                records[record + 4 + 4 * axis + component] = axes[axis][component] * scales[rank, axis]
            records[record + 7 + 4 * axis] = colors[rank, axis]
