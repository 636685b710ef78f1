"""The colours that houses are decorated in."""

from typing import NamedTuple

from navarena_gym.scenes.houses.model import Rgb


class Paint(NamedTuple):
    word: str | None  # What anyone would call it.
    rgb: Rgb


Palette = tuple[Paint, ...]

TRIM = (248, 246, 241)
PALE_WALLS = ((246, 242, 233), (240, 232, 216), (232, 234, 234), (244, 236, 226), (228, 233, 224))
COLORED_WALLS = ((186, 204, 184), (178, 200, 218), (232, 200, 182), (236, 218, 168), (200, 194, 186), (150, 180, 184))
FLOORBOARDS = ((222, 184, 136), (200, 152, 104), (164, 116, 80), (226, 204, 170), (186, 164, 142), (190, 132, 88))
FLOOR_TILES = ((226, 222, 214), (186, 190, 194), (214, 196, 170), (204, 146, 114), (150, 158, 164))
WALL_TILES = ((248, 248, 246), (248, 248, 246), (184, 214, 216), (190, 210, 188), (156, 186, 214), (234, 222, 200))
CARPETS = ((208, 198, 182), (172, 176, 182), (156, 168, 178), (196, 180, 164))
DOORS = (TRIM, TRIM, (196, 150, 104), (146, 102, 70), (176, 190, 190))

_WHITE, _BLACK = Paint("white", (244, 243, 239)), Paint("black", (48, 48, 52))
FABRICS = (
    Paint("grey", (142, 145, 151)),
    Paint("blue", (72, 108, 164)),
    Paint("green", (84, 134, 100)),
    Paint("red", (178, 62, 58)),
    Paint("yellow", (228, 186, 70)),
    Paint("beige", (216, 198, 168)),
    Paint("orange", (216, 126, 64)),
    Paint("purple", (124, 88, 148)),
    Paint("blue", (128, 168, 204)),
    Paint("pink", (226, 158, 164)),
)
RUGS = (
    Paint("beige", (240, 226, 198)),
    Paint("grey", (200, 202, 206)),
    Paint("blue", (132, 166, 210)),
    Paint("red", (208, 96, 84)),
    Paint("green", (150, 188, 150)),
    Paint("white", (250, 246, 236)),
)
WOODS = (
    Paint("brown", (186, 136, 88)),
    Paint("brown", (132, 88, 58)),
    Paint("brown", (160, 104, 64)),
    Paint("beige", (224, 196, 152)),
    _WHITE,
    Paint("brown", (98, 68, 50)),
)
CUPBOARDS = (
    _WHITE,
    Paint("green", (122, 156, 130)),
    Paint("blue", (74, 104, 144)),
    Paint("grey", (146, 150, 154)),
    Paint("beige", (230, 214, 184)),
)
APPLIANCES = (_WHITE, Paint("grey", (184, 188, 194)), Paint("grey", (160, 164, 170)))
GLAZES = (
    Paint("red", (208, 52, 46)),
    Paint("blue", (48, 100, 196)),
    Paint("green", (58, 150, 88)),
    Paint("yellow", (244, 204, 56)),
    Paint("orange", (238, 132, 44)),
    Paint("purple", (134, 80, 172)),
    _WHITE,
    _BLACK,
)
METALS = (Paint("grey", (178, 182, 188)), _BLACK, _WHITE)
SHADES = (Paint("beige", (252, 232, 196)), Paint("beige", (246, 218, 170)))
LEAVES = (Paint("green", (78, 142, 70)), Paint("green", (56, 118, 72)), Paint("green", (108, 156, 66)))
POTS = (Paint(None, (196, 112, 76)), _WHITE, Paint(None, (84, 88, 96)), Paint(None, (204, 176, 130)))
FURS = (Paint("brown", (168, 112, 62)), Paint("beige", (228, 200, 156)), Paint("pink", (236, 164, 176)))
PORCELAIN, BLACK = (_WHITE,), (_BLACK,)
FRAMES = tuple(Paint(None, paint.rgb) for paint in (_BLACK, *WOODS))  # A picture's colour is not its frame's.
