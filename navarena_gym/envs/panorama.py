"""The views of a panorama, their names, and the composite picture of them all."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

REPRESENTATIONS = ("views_rgbd", "composite")

_BORDER, _LABEL_STRIP, _LABEL_COLOR, _FONT_SIZE = 2, 20, (255, 255, 100), 14
_LEFT_HALF = ("Front", "Front-Left", "Left", "Back-Left", "Back")


def panorama_turns(n_views: int) -> tuple[float, ...]:
    """Radians to the left of the agent's heading."""
    return tuple(math.tau * (view / n_views) for view in range(n_views))


def direction_of(view: int, n_views: int) -> str:
    """Only a view that looks exactly forward, left, back or right has the plain word."""
    quarters, beyond = divmod(4 * min(view, n_views - view), n_views)
    word = _LEFT_HALF[2 * quarters + bool(beyond)]
    return word if 2 * view <= n_views else word.replace("Left", "Right")


def composite_shape(n_views: int, height: int, width: int) -> tuple[int, int, int]:
    columns = _columns(n_views)
    return math.ceil(n_views / columns) * (height + 2 * _BORDER + _LABEL_STRIP), columns * (width + 2 * _BORDER), 3


def composite(pictures: np.ndarray) -> np.ndarray:
    """The views row by row, each under its direction and its angle to the left."""
    n_views, height, width, _ = pictures.shape
    sheet = Image.new("RGB", composite_shape(n_views, height, width)[1::-1])
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(max(6, min(_FONT_SIZE, width // 9)))
    for view, picture in enumerate(pictures):
        row, column = divmod(view, _columns(n_views))
        left, top = column * (width + 2 * _BORDER) + _BORDER, row * (height + 2 * _BORDER + _LABEL_STRIP) + _BORDER
        label = f"{direction_of(view, n_views)} ({360 * view / n_views:.4g}°)"
        pen.text((left + width / 2, top + _LABEL_STRIP / 2), label, _LABEL_COLOR, font, anchor="mm")
        sheet.paste(Image.fromarray(picture), (left, top + _LABEL_STRIP))
    return np.array(sheet)


def _columns(n_views: int) -> int:
    return min(n_views, 2) if n_views <= 4 else 4 if n_views <= 12 else 6
