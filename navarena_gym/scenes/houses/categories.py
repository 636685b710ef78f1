"""The kinds of furniture and of small objects: their sizes, their colours and where they belong."""

from typing import NamedTuple

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.houses.palette import (
    APPLIANCES,
    BLACK,
    CUPBOARDS,
    FABRICS,
    FRAMES,
    FURS,
    GLAZES,
    LEAVES,
    METALS,
    PORCELAIN,
    POTS,
    RUGS,
    SHADES,
    WOODS,
    Paint,
    Palette,
)

Size = tuple[float, float, float]  # Width, depth and height.


class Category(NamedTuple):
    """One kind of furniture or of small object.

    Attributes:
        sizes: The widths, depths and heights that it comes in, in metres.
        main: The choices for its main colour.
        second: The choices for the colour of its lesser parts.
        styles: How many designs it has.
        clearance: The depth of floor that stays empty in front of it, in metres.
    """

    sizes: tuple[Size, ...]
    main: Palette
    second: Palette = WOODS
    styles: int = 2
    clearance: float = 0.0


class Look(NamedTuple):
    size: Size
    style: int
    main: Paint
    second: Paint


def choose_look(rng: PortableRandom, category: Category) -> Look:
    style = rng.integer(0, category.styles - 1)
    return Look(rng.choice(category.sizes), style, rng.choice(category.main), rng.choice(category.second))


def _widths(widths: tuple[float, ...], depth: float, height: float) -> tuple[Size, ...]:
    return tuple((width, depth, height) for width in widths)


# Sizes run from the smallest, which is the one to fall back on, to the largest.
FURNITURE = {
    "armchair": Category(((0.8, 0.8, 0.86), (0.9, 0.84, 0.98)), FABRICS, clearance=0.3),
    "bathtub": Category(_widths((1.6, 1.8), 0.76, 0.74), PORCELAIN, clearance=0.6),
    "bed": Category(_widths((1.1, 1.5, 1.7, 1.9), 2.1, 1.1), FABRICS, styles=3, clearance=0.6),
    "bench": Category(_widths((1.0, 1.3), 0.38, 0.48), FABRICS, clearance=0.5),
    "bookshelf": Category(
        ((0.8, 0.32, 1.5), (0.9, 0.32, 1.9), (1.4, 0.32, 1.9), (1.8, 0.32, 2.1)), WOODS, clearance=0.7
    ),
    "ceiling lamp": Category(((0.4, 0.4, 0.3), (0.52, 0.52, 0.34)), SHADES, METALS, 3),
    "chair": Category(((0.44, 0.48, 0.86), (0.46, 0.5, 0.94)), WOODS, FABRICS, 3),
    "coat stand": Category(((0.46, 0.46, 1.76),), WOODS, FABRICS, 1),
    "coffee table": Category(((0.9, 0.56, 0.44), (1.1, 0.6, 0.44), (1.2, 0.6, 0.46)), WOODS, styles=3),
    "console table": Category(_widths((0.9, 1.2), 0.34, 0.78), WOODS, clearance=0.7),
    "cooker hood": Category(((0.6, 0.46, 0.95),), APPLIANCES, styles=1),
    "counter": Category(_widths((0.5, 0.6, 0.8), 0.6, 0.9), CUPBOARDS, clearance=0.8),
    "curtain": Category(((1.6, 0.12, 2.26),), FABRICS, METALS, 1),
    "desk": Category(((1.2, 0.6, 0.75), (1.4, 0.7, 0.75), (1.7, 0.7, 0.75)), WOODS, clearance=0.6),
    "dining table": Category(((1.2, 0.8, 0.75), (1.6, 0.9, 0.75), (2.0, 0.96, 0.76)), WOODS),
    "dresser": Category(((0.8, 0.46, 0.88), (1.1, 0.46, 0.84), (1.4, 0.48, 0.8)), WOODS, clearance=0.7),
    "filing cabinet": Category(((0.44, 0.54, 0.72), (0.46, 0.56, 1.3)), METALS, styles=1, clearance=0.7),
    "fireplace": Category(_widths((1.3, 1.5), 0.36, 1.14), PORCELAIN, clearance=0.9),
    "floor lamp": Category(((0.4, 0.4, 1.55), (0.46, 0.46, 1.7)), SHADES),
    "fridge": Category(((0.66, 0.68, 1.7), (0.7, 0.68, 1.86), (0.9, 0.7, 1.82)), APPLIANCES, clearance=0.8),
    "kitchen island": Category(_widths((1.2, 1.6), 0.76, 0.9), CUPBOARDS, styles=1),
    "mirror": Category(((0.56, 0.04, 0.76), (0.7, 0.04, 0.7)), FRAMES),
    "nightstand": Category(((0.42, 0.4, 0.52), (0.5, 0.4, 0.56)), WOODS, clearance=0.4),
    "office chair": Category(((0.58, 0.58, 0.96), (0.6, 0.6, 1.1)), FABRICS[:4] + BLACK, styles=1),
    "piano": Category(((1.46, 0.58, 1.2),), BLACK + WOODS[1:3], styles=1, clearance=0.8),
    "picture": Category(((0.5, 0.04, 0.66), (0.7, 0.04, 0.7), (0.9, 0.04, 0.66), (1.2, 0.04, 0.78)), FRAMES, styles=8),
    "plant": Category(((0.5, 0.5, 1.05), (0.6, 0.6, 1.3), (0.7, 0.7, 1.6)), LEAVES, POTS, 3),
    "radiator": Category(_widths((0.7, 1.0), 0.1, 0.6), PORCELAIN, styles=1),
    "rug": Category(((2.0, 1.5, 0.012), (2.6, 1.8, 0.012)), RUGS, styles=3),
    "shower": Category(((0.9, 0.9, 2.05), (1.1, 0.9, 2.05)), PORCELAIN, styles=1, clearance=0.6),
    "side table": Category(((0.44, 0.44, 0.52), (0.5, 0.5, 0.58)), WOODS),
    "sideboard": Category(_widths((1.2, 1.5, 1.8), 0.44, 0.82), WOODS, clearance=0.7),
    "sink": Category(((0.8, 0.6, 1.14),), CUPBOARDS, styles=1, clearance=0.8),
    "sofa": Category(((1.7, 0.9, 0.84), (2.1, 0.92, 0.84), (2.4, 0.96, 0.84)), FABRICS, styles=3, clearance=0.3),
    "stool": Category(((0.36, 0.36, 0.64),), WOODS, METALS, 1),
    "stove": Category(_widths((0.6, 0.76), 0.6, 1.0), APPLIANCES, styles=1, clearance=0.8),
    "table lamp": Category(((0.26, 0.26, 0.42), (0.3, 0.3, 0.5)), SHADES, GLAZES),
    "television": Category(((0.96, 0.2, 0.64), (1.16, 0.2, 0.75), (1.36, 0.22, 0.86)), BLACK, styles=3),
    "television stand": Category(_widths((1.4, 1.8, 2.1), 0.42, 0.48), WOODS, clearance=0.8),
    "toilet": Category(((0.42, 0.68, 0.8), (0.44, 0.72, 0.84)), PORCELAIN, clearance=0.6),
    "towel rail": Category(((0.6, 0.1, 0.62),), FABRICS),
    "wall cabinet": Category(((0.6, 0.34, 0.7),), CUPBOARDS, styles=1),
    "wardrobe": Category(((1.0, 0.58, 1.95), (1.4, 0.6, 2.05), (1.8, 0.6, 2.15)), WOODS, clearance=0.8),
    "washbasin": Category(_widths((0.6, 1.1), 0.48, 1.02), PORCELAIN, clearance=0.6),
    "washing machine": Category(((0.6, 0.6, 0.86),), APPLIANCES, styles=1, clearance=0.7),
}
# These lie flat or hang out of reach, so that no body is stopped by them.
NO_OBSTACLES = ("rug", "picture", "mirror", "ceiling lamp")

OBJECTS = {
    "basket": Category(((0.28, 0.24, 0.24), (0.32, 0.26, 0.28)), WOODS[:4], styles=1),
    "book": Category(((0.19, 0.25, 0.06), (0.18, 0.14, 0.25)), GLAZES[:6], styles=1),
    "bottle": Category(((0.09, 0.09, 0.28), (0.1, 0.1, 0.33)), GLAZES[:6]),
    "bowl": Category(((0.22, 0.22, 0.1), (0.26, 0.26, 0.12)), GLAZES),
    "camera": Category(((0.18, 0.14, 0.13),), BLACK + GLAZES[:2], styles=1),
    "candle": Category(((0.12, 0.12, 0.26), (0.13, 0.13, 0.32)), GLAZES[:7], METALS, 1),
    "clock": Category(((0.17, 0.09, 0.21), (0.21, 0.1, 0.25)), GLAZES),
    "hat": Category(((0.28, 0.26, 0.13),), FABRICS),
    "kettle": Category(((0.26, 0.18, 0.22), (0.28, 0.2, 0.26)), GLAZES),
    "laptop": Category(((0.3, 0.24, 0.2), (0.34, 0.26, 0.23)), METALS, styles=1),
    "mug": Category(((0.15, 0.1, 0.12), (0.16, 0.11, 0.14)), GLAZES),
    "radio": Category(((0.26, 0.11, 0.27), (0.3, 0.12, 0.3)), GLAZES, styles=1),
    "saucepan": Category(((0.34, 0.2, 0.14),), GLAZES[:3] + METALS[:2], styles=1),
    "teddy bear": Category(((0.22, 0.18, 0.28), (0.26, 0.2, 0.33)), FURS, GLAZES[:3], 1),
    "toaster": Category(((0.28, 0.16, 0.2),), GLAZES, styles=1),
    "vase": Category(((0.16, 0.16, 0.3), (0.2, 0.2, 0.38)), GLAZES, styles=3),
}

FURNITURE_CATEGORIES = tuple(FURNITURE)
OBJECT_CATEGORIES = tuple(OBJECTS)
# The order gives the `objectgoal` ids. The first six are HM3D's.
GOAL_CATEGORIES = (
    *("chair", "bed", "plant", "toilet", "television", "sofa"),
    *("fridge", "stove", "bathtub", "desk", "bookshelf", "wardrobe", "dining table"),
    *("mug", "laptop", "teddy bear", "bottle", "vase", "bowl", "kettle", "clock"),
)
_ALSO_COUNTS_AS = {"armchair": "chair", "office chair": "chair"}


def goal_category(name: str) -> str:
    """Return the goal category that an item of the category `name` counts as: an armchair is a chair."""
    return _ALSO_COUNTS_AS.get(name, name)
