"""What the splat formats do to their numbers."""

import dataclasses
import warnings

import numpy as np

from navarena_gym.scenes.splats.cloud import DEGREE_ZERO, MAX_COEFFICIENTS, Splats, unit_quaternions

_MOST_DROPPED = 0.1  # Training leaves a few splats that are not finite. A larger share means that the file is damaged.


def sigmoid(logits: np.ndarray | float) -> np.ndarray:
    """Return the opacities that `logits` stand for."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.negative(logits)))


def splats_from_trained(
    positions: np.ndarray,
    base_colors: np.ndarray,
    logits: np.ndarray,
    log_scales: np.ndarray,
    rotations: np.ndarray,
    harmonics: np.ndarray | None,
    labels: np.ndarray | None = None,
) -> Splats:
    """Make splats from the numbers that 3DGS training stores, and drop any that are not finite.

    Colours are harmonics, and rotations are x, y, z, w of any length. An infinite logit and a log scale of minus
    infinity have a meaning, and are kept.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        columns = positions, np.exp(log_scales), rotations, sigmoid(logits.ravel()), 0.5 + DEGREE_ZERO * base_colors
    rest = None if harmonics is None else np.ascontiguousarray(harmonics[:, :MAX_COEFFICIENTS], np.float32)
    position, scales, rotation, opacities, colors = (np.ascontiguousarray(array, np.float32) for array in columns)
    return finite_splats(Splats(position, scales, rotation, opacities, colors, rest, labels))


def finite_splats(splats: Splats) -> Splats:
    """Return `splats` with unit rotations, and without those that have NaN or infinite values, which it warns of."""
    arrays = {name: array for name, array in vars(splats).items() if array is not None}
    finite = {name: np.isfinite(array).reshape(len(splats), -1).all(axis=1) for name, array in arrays.items()}
    kept = np.logical_and.reduce(list(finite.values()))
    if dropped := int(np.count_nonzero(~kept)):
        names = ", ".join(name for name, good in finite.items() if not good.all())
        problem = f"{dropped:,} of {len(splats):,} splats have NaN or infinite {names}"
        if dropped > _MOST_DROPPED * len(splats):
            raise ValueError(f"{problem}; the first is splat {kept.argmin():,}. Export it again")
        warnings.warn(f"{problem}, and are dropped.", stacklevel=1)
        splats = splats.take(kept)
    return dataclasses.replace(splats, rotations=unit_quaternions(splats.rotations))
