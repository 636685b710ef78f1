"""What both splat formats do to their numbers."""

from collections.abc import Mapping

import numpy as np


def sigmoid(logits: np.ndarray | float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.negative(logits)))


def check_finite(arrays: Mapping[tuple[str, ...], np.ndarray]) -> None:
    """Each array has a row for each splat, and is keyed by the names that the file gives to its columns."""
    bad_splats, bad_names = np.array(False), []
    for names, array in arrays.items():
        finite = np.isfinite(array).reshape(len(array), len(names))
        if not finite.all():
            bad_splats = bad_splats | ~finite.all(axis=1)
            bad_names += [name for name, good in zip(names, finite.all(axis=0)) if not good]
    if bad_names:
        listed = ", ".join(bad_names[:6]) + (f" and {len(bad_names) - 6} more" if len(bad_names) > 6 else "")
        raise ValueError(
            f"NaN or infinite values in {np.count_nonzero(bad_splats):,} of its {len(bad_splats):,} splats, in"
            f" {listed}; the first is splat {bad_splats.argmax():,}. Export it again, or remove those splats with"
            " splat-transform --filter-nan"
        )
