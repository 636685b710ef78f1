"""Normal noise for every pixel of a picture, drawn by looking 16 random bits up in a table of quantiles.

This is several times quicker than `Generator.standard_normal`. No probability is off by more than 1 in 65,536.
"""

import functools
from statistics import NormalDist

import numpy as np

_LEVELS = 1 << 16


@functools.cache
def normal_quantiles() -> np.ndarray:
    """Return 65,536 equally likely values of the standard normal distribution, in rising order."""
    inverse_cdf = NormalDist().inv_cdf
    return np.array([inverse_cdf((level + 0.5) / _LEVELS) for level in range(_LEVELS)])


def draw_indices(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` independent indices into the quantiles, from the bits of `rng`."""
    return rng.integers(0, 1 << 64, size=(count + 3) // 4, dtype=np.uint64).view(np.uint16)[:count]
