"""The textures that every house shares. Each is painted once, when it is first drawn."""

import functools
from collections.abc import Callable

import numpy as np

from navarena_gym.scenes.houses import patterns
from navarena_gym.scenes.houses.model import Rgb
from navarena_gym.scenes.houses.patterns import SIDE, U, V, below, clouds, hashed, noise, zigzag
from navarena_gym.scenes.meshes.mesh import Texture

# Two colours for a sky or a ground, then three for what stands before it.
_SCHEMES = (
    ((104, 164, 216), (226, 236, 236), (132, 158, 178), (88, 140, 104), (48, 96, 70)),
    ((120, 96, 158), (252, 190, 120), (196, 106, 104), (116, 70, 104), (52, 44, 78)),
    ((240, 228, 206), (244, 236, 220), (214, 112, 72), (228, 178, 78), (44, 80, 104)),
    ((212, 226, 222), (238, 238, 226), (124, 172, 166), (230, 146, 128), (40, 84, 96)),
)
_BINDINGS = ((150, 52, 48), (48, 76, 120), (222, 208, 178), (62, 106, 80), (204, 156, 66), (58, 54, 56), (168, 104, 70))


def desktop() -> np.ndarray:
    window = (np.abs(U - 0.54) < 0.3) * (np.abs(V - 0.46) < 0.28)
    canvas = _paint(_gradient((40, 96, 184), (96, 184, 216), 1.0), (244, 246, 250), 1.0 * window)
    return _paint(canvas, (120, 130, 150), window * (zigzag(10 * V) < 0.14) * (np.abs(U - 0.52) < 0.22))


def _paint(canvas: np.ndarray, color: Rgb | np.ndarray, coverage: np.ndarray) -> np.ndarray:
    return canvas + (np.array(color) - canvas) * coverage[..., None]


def _gradient(top: Rgb, bottom: Rgb, horizon: float = 0.6) -> np.ndarray:
    return _paint(np.array(top, float), bottom, np.minimum(V / horizon, 1))


def outside() -> np.ndarray:
    canvas = _paint(_gradient((150, 198, 246), (236, 246, 255)), (255, 255, 255), below(-clouds(4, 31), -0.14, 0.4))
    canvas = _paint(canvas, (176, 204, 196), below(-V, -0.58 + 0.1 * noise(3, 1, 34), 0.015))
    foliage = clouds(16, 35)
    trees = below(-V, -0.64 + 0.22 * noise(7, 1, 38) + 0.07 * foliage, 0.015)
    canvas = _paint(canvas, np.array((134, 180, 112)) * (1 + 0.3 * foliage[..., None]), trees)
    return _paint(canvas, (180, 212, 132), below(-V, -0.84 + 0.03 * noise(5, 1, 39), 0.02))


def painting(number: int) -> np.ndarray:
    """Landscapes, discs and blocks of colour."""
    top, bottom, *colors = _SCHEMES[number % 4]
    canvas = _gradient(top, bottom)
    if number in (0, 1, 7):
        canvas = _paint(canvas, (255, 244, 214), _disc(0.3 + 0.4 * (number % 2), 0.3, 0.09))
    for layer, color in enumerate(colors):
        if number in (0, 1, 7):
            coverage = below(-V, -0.46 - 0.17 * layer + 0.26 * noise(4, 1, number + layer) + 0.05 * noise(13, 1, layer))
        elif number in (2, 3):
            x, y = 0.26 + 0.48 * hashed(np.arange(2), layer, number)
            coverage = 0.88 * _disc(x, y, 0.28 - 0.06 * layer)
        elif number == 4:
            coverage = below(np.abs(V - 0.2 - 0.3 * layer + 0.04 * clouds(6, layer)), 0.12, 0.03) * below(
                np.abs(U - 0.5), 0.42
            )
        else:
            coverage = (np.floor(4 * hashed(4 * U, 4 * V, number)) == layer) * below(
                4 * U % 1, 4 * V % 1 + 6 - number, 0.03
            )
        canvas = _paint(canvas, color, coverage)
    return canvas * (0.98 + 0.04 * noise(48, 48, 30))[..., None]


def _disc(x: float, y: float, radius: float) -> np.ndarray:
    return below(np.hypot(U - x, V - y), radius)


def spines() -> np.ndarray:
    book = 32 * U
    canvas = np.array(_BINDINGS, float)[(hashed(book, 0, 40) * len(_BINDINGS)).astype(int)]
    canvas = _paint(canvas, (232, 218, 176), 0.7 * (np.abs(V - 0.28 - 0.2 * hashed(book, 1, 40)) < 0.035))
    canvas = _paint(canvas, (44, 34, 28), 1.0 * (0.2 * hashed(book, 2, 40) > V))
    return canvas * (0.72 + 0.7 * zigzag(book))[..., None]


# What paints each, and the metres after which it repeats.
_PAINTERS: dict[str, tuple[Callable[[], np.ndarray], float]] = {
    "brick tiles": (patterns.brick_tiles, 0.46),
    "carpet": (patterns.carpet, 0.7),
    "chequer": (patterns.chequer, 0.8),
    "desktop": (desktop, 1.0),
    "dial": (patterns.dial, 1.0),
    "floor tiles": (patterns.floor_tiles, 0.8),
    "grain": (patterns.grain, 0.7),
    "keyboard": (patterns.keyboard, 1.0),
    "marble": (patterns.marble, 0.9),
    "outside": (outside, 1.0),
    "panels": (patterns.panels, 1.0),
    "parquet": (patterns.parquet, 0.8),
    "piano keys": (patterns.piano_keys, 1.0),
    "planks": (patterns.planks, 1.2),
    "plaster": (patterns.plaster, 1.2),
    "rug 0": (patterns.lattice_rug, 1.0),
    "rug 1": (patterns.medallion_rug, 1.0),
    "rug 2": (patterns.striped_rug, 1.0),
    "sheen": (patterns.sheen, 1.0),
    "spines": (spines, 1.0),
    "sprigs": (patterns.sprigs, 0.7),
    "square tiles": (patterns.square_tiles, 0.8),
    "stripes": (patterns.stripes, 0.7),
    "ticking": (patterns.ticking, 0.25),
    "weave": (patterns.weave, 0.25),
    "wicker": (patterns.wicker, 0.14),
    **{f"painting {number}": (functools.partial(painting, number), 1.0) for number in range(8)},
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
