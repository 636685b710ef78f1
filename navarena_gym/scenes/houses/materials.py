"""What the parts of a shape are made of."""

from typing import NamedTuple

from navarena_gym.scenes.houses import palette
from navarena_gym.scenes.houses.model import Rgb

FIXED, MAIN_PAINT, SECOND_PAINT = range(3)


class Material(NamedTuple):
    tint: Rgb = (255, 255, 255)
    paint: int = FIXED  # Which of an item's own colours multiplies the tint.
    texture: str | None = None
    glow: float = 0.0  # At 1, it looks the same in any light.

    def darker(self, factor: float = 0.8) -> "Material":
        red, green, blue = (round(channel * factor) for channel in self.tint)
        return self._replace(tint=(red, green, blue))


MAIN, SECOND = Material(paint=MAIN_PAINT), Material(paint=SECOND_PAINT)
WOOD, SECOND_WOOD = MAIN._replace(texture="grain"), SECOND._replace(texture="grain")
CLOTH, SECOND_CLOTH = MAIN._replace(texture="weave"), SECOND._replace(texture="weave")
LAMPSHADE = MAIN._replace(glow=0.85)

TRIM = Material(palette.TRIM, glow=0.3)  # One room lights both sides of a frame, and this evens them out.
WHITE = Material((250, 250, 248))
LINEN = Material((252, 249, 242), texture="weave")
STEEL = Material((186, 191, 198))
BRASS = Material((206, 168, 92))
DARK = Material((38, 38, 42))
GLASS = Material((206, 224, 232), texture="sheen", glow=0.5)
DARK_GLASS = Material((52, 58, 68), texture="sheen")
STONE = Material((232, 229, 224), texture="marble")
FLAME = Material((255, 170, 50), glow=1.0)
BULB = Material((255, 252, 232), glow=1.0)
