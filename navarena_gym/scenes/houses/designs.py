"""The function that builds each category and fitting."""

from collections.abc import Callable

from navarena_gym.scenes.houses import fittings
from navarena_gym.scenes.houses.categories import FURNITURE, OBJECTS, Size
from navarena_gym.scenes.houses.materials import MAIN
from navarena_gym.scenes.houses.shapes import Builder


def _block(shape: Builder, size: Size, style: int) -> None:
    shape.box(MAIN, size[0], (0, size[2]), size[1])


DESIGNS: dict[str, Callable[[Builder, Size, int], None]] = {
    **dict.fromkeys([*FURNITURE, *OBJECTS], _block),
    "door": fittings.doorway,
    "archway": fittings.doorway,
    "door leaf": fittings.door_leaf,
    "front door": fittings.front_door,
    "window": fittings.window,
    "stairs": fittings.stairs,
}
