"""Colours, with linear channels from 0 to 1."""

import colorsys
from typing import Any, TypeVar

import numpy as np

from navarena_gym.dropin.magnum.angles import Deg
from navarena_gym.dropin.magnum.vectors import Vector, Vector3, Vector4

_SomeColor = TypeVar("_SomeColor", bound="_Color")
_FROM_XYZ = np.array(
    [[3.2409699, -1.5373832, -0.4986108], [-0.9692436, 1.8759675, 0.0415551], [0.0556301, -0.2039770, 1.0569715]]
)


def _unpacked(packed: int, count: int = 3) -> np.ndarray:
    return np.array(list(packed.to_bytes(count, "big"))) / 255


def _packed(*channels: float) -> int:
    return int.from_bytes(bytes(int(255 * min(max(channel, 0), 1) + 0.5) for channel in channels), "big")


def _named(name: str, varied: int, default: float) -> Any:
    """Return the constructor of a colour that has one channel full and the others empty, or the opposite."""

    def make(cls: Any, amount: float = default, alpha: float = 1.0, **by_name: float) -> Any:
        return cls._of(np.where(np.arange(3) == varied, by_name.get(name, amount), 1 - default), alpha)

    return classmethod(make)


class _Color(Vector):
    red, green, blue = _named("red", 0, 1), _named("green", 1, 1), _named("blue", 2, 1)
    cyan, magenta, yellow = _named("red", 0, 0), _named("green", 1, 0), _named("blue", 2, 0)

    @classmethod
    def _of(cls: type[_SomeColor], rgb: Any, alpha: float) -> _SomeColor:
        return cls([*rgb, alpha][: cls._SIZE])

    @classmethod
    def from_linear_rgb_int(cls: type[_SomeColor], linear: int, a: float = 1.0) -> _SomeColor:
        return cls._of(_unpacked(linear), a)

    @classmethod
    def from_srgb_int(cls: type[_SomeColor], srgb: int, a: float = 1.0) -> _SomeColor:
        shades = _unpacked(srgb)
        return cls._of(np.where(shades > 0.04045, ((shades + 0.055) / 1.055) ** 2.4, shades / 12.92), a)

    from_srgb = from_srgb_int  # Its name before habitat-sim 0.2.4.

    @classmethod
    def from_hsv(cls: type[_SomeColor], hue: Any, saturation: float, value: float, alpha: float = 1.0) -> _SomeColor:
        return cls._of(colorsys.hsv_to_rgb(float(Deg(hue)) / 360 % 1, saturation, value), alpha)

    @classmethod
    def from_xyz(cls: type[_SomeColor], xyz: Any, a: float = 1.0) -> _SomeColor:
        return cls._of(_FROM_XYZ @ np.asarray(xyz), a)

    def to_linear_rgb_int(self) -> int:
        return _packed(*self[:3])

    def to_srgb_int(self) -> int:
        linear = self[:3].clip(0)
        return _packed(*np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear))

    def to_xyz(self) -> Vector3:
        return Vector3(np.linalg.solve(_FROM_XYZ, self[:3]))

    def to_hsv(self) -> tuple[Deg, float, float]:
        turns, saturation, value = colorsys.rgb_to_hsv(*self[:3].tolist())
        return Deg(360 * turns), saturation, value

    def hue(self) -> Deg:
        return self.to_hsv()[0]

    def saturation(self) -> float:
        return self.to_hsv()[1]

    def value(self) -> float:
        return self.to_hsv()[2]


class Color3(_Color, Vector3):
    """Red, green and blue."""


class Color4(_Color, Vector4):
    """Red, green, blue and alpha. A colour that is given without alpha is opaque."""

    def __init__(self, *components: Any, alpha: float = 1.0, **channels: Any) -> None:
        components += tuple(channels.pop(name) for name in ("rgb", "r", "g", "b", "a") if name in channels)
        if channels:
            raise TypeError(f"a Color4 has no channel {min(channels)!r}")
        values = np.hstack(components) if components else np.zeros(4)
        if len(values) == 2:
            values, alpha = values[:1], values[1]
        super().__init__(values if len(values) > 3 else [*np.broadcast_to(values, 3), alpha])

    @classmethod
    def from_linear_rgba_int(cls, linear: int) -> "Color4":
        return cls(_unpacked(linear, 4))

    @classmethod
    def from_srgb_alpha_int(cls, srgb_alpha: int) -> "Color4":
        return cls.from_srgb_int(srgb_alpha >> 8, (srgb_alpha & 255) / 255)

    from_srgb_alpha = from_srgb_alpha_int

    def to_linear_rgba_int(self) -> int:
        return _packed(*self)

    def to_srgb_alpha_int(self) -> int:
        return self.to_srgb_int() << 8 | _packed(self.a)

    @property
    def rgb(self) -> Color3:
        return Color3(self[:3])

    xyz = rgb
