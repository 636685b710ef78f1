"""The textures that every house shares. Each is painted once, when it is first drawn."""

import functools
from collections.abc import Callable

import numpy as np

from navarena_gym.scenes.houses import artwork, patterns
from navarena_gym.scenes.houses.noise import SIDE
from navarena_gym.scenes.meshes.mesh import Texture

# What paints each, and the metres after which it repeats.
_PAINTERS: dict[str, tuple[Callable[[], np.ndarray], float]] = {
    "brick tiles": (patterns.brick_tiles, 0.46),
    "carpet": (patterns.carpet, 0.7),
    "chequer": (patterns.chequer, 0.8),
    "desktop": (artwork.desktop, 1.0),
    "dial": (patterns.dial, 1.0),
    "floor tiles": (patterns.floor_tiles, 0.8),
    "grain": (patterns.grain, 0.7),
    "keyboard": (patterns.keyboard, 1.0),
    "marble": (patterns.marble, 0.9),
    "outside": (artwork.outside, 1.0),
    "panels": (patterns.panels, 1.0),
    "parquet": (patterns.parquet, 0.8),
    "piano keys": (patterns.piano_keys, 1.0),
    "planks": (patterns.planks, 1.2),
    "plaster": (patterns.plaster, 1.2),
    "rug 0": (patterns.lattice_rug, 1.0),
    "rug 1": (patterns.medallion_rug, 1.0),
    "rug 2": (patterns.striped_rug, 1.0),
    "sheen": (patterns.sheen, 1.0),
    "spines": (artwork.spines, 1.0),
    "sprigs": (patterns.sprigs, 0.7),
    "square tiles": (patterns.square_tiles, 0.8),
    "stripes": (patterns.stripes, 0.7),
    "ticking": (patterns.ticking, 0.25),
    "weave": (patterns.weave, 0.25),
    "wicker": (patterns.wicker, 0.14),
    **{f"painting {number}": (functools.partial(artwork.painting, number), 1.0) for number in range(8)},
}
_IDS = {name: index for index, name in enumerate(_PAINTERS)}


def texture_id(name: str | None) -> int:
    return -1 if name is None else _IDS[name]


def texture_span(name: str | None) -> float:
    return 1.0 if name is None else _PAINTERS[name][1]


@functools.cache
def _pixels(name: str) -> np.ndarray:
    picture = _PAINTERS[name][0]()
    if picture.ndim == 2:
        picture = np.dstack([picture * 255] * 3)
    pixels = np.clip(np.rint(picture), 0, 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


TEXTURES = tuple(Texture(SIDE, SIDE, functools.partial(_pixels, name)) for name in _PAINTERS)
