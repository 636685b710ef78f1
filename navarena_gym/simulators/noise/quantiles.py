"""Normal noise for every pixel of a picture, drawn by looking 16 random bits up in a table of quantiles.

This is several times quicker than `Generator.standard_normal`. No probability is off by more than 1 in 65,536.
"""

import functools
import math
from statistics import NormalDist

import numpy as np

_LEVELS = 1 << 16


@functools.cache
def normal_quantiles() -> np.ndarray:
    """Return 65,536 equally likely values of the standard normal distribution, in rising order."""
    inverse_cdf = NormalDist().inv_cdf
    return np.array([inverse_cdf((level + 0.5) / _LEVELS) for level in range(_LEVELS)])


def draw(quantiles: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw an array of independent values.

    Args:
        quantiles: `normal_quantiles()`, or any function of it.
        shape: The shape of the result.
        rng: The source of random bits.
    """
    count = math.prod(shape)
    words = rng.integers(0, 1 << 64, size=(count + 3) // 4, dtype=np.uint64)
    return quantiles.take(words.view(np.uint16)[:count]).reshape(shape)
