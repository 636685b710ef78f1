"""Draws a scene's `Preview` as one picture."""

import math
import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from navarena_gym.checks.preview import VIEW_SIZE, Preview
from navarena_gym.rendering.top_down import GOAL, PATH, START
from navarena_gym.sampling.site import Site

_INK, _FAINT_INK, _WARNING = (30, 34, 40), (110, 116, 124), (170, 60, 10)
_UNUSED, _CHOSEN, _RULE = (205, 208, 213), (250, 222, 140), (236, 238, 241)
_GAP, _LINE, _CHARACTERS_A_LINE = 16, 21, 150
_VIEW_HEIGHT, _VIEW_WIDTH = VIEW_SIZE
_MAP_SIDE = 2 * (_VIEW_HEIGHT + _LINE) + _GAP
_MAP_MARGIN, _FLOOR_CELL = 36, 3  # Pixels.
_KEY = "Yellow is the chosen floor, and grey is unused. Routes run from blue to green."


def draw_preview(preview: Preview) -> Image.Image:
    """Return the map, views, facts and advice of `preview`, side by side."""
    advice = [
        line for text in preview.advice for line in textwrap.wrap(text, _CHARACTERS_A_LINE, subsequent_indent="  ")
    ]
    top, left = _GAP + 3 * _LINE, 2 * _GAP + _MAP_SIDE
    bottom = top + _MAP_SIDE + _LINE + _GAP
    size = left + 2 * (_VIEW_WIDTH + _GAP), bottom + max(len(advice), 1) * _LINE + _GAP
    picture = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(picture)
    _write(pen, (_GAP, _GAP), preview.name, size=22)
    _write(pen, (_GAP, _GAP + 1.5 * _LINE), "; ".join(preview.facts))
    if preview.site:
        picture.paste(_draw_map(preview.site, preview.routes), (_GAP, top))
        _write(pen, (_GAP, top + _MAP_SIDE), _KEY, _FAINT_INK)
    else:
        _write(pen, (_GAP + _MAP_SIDE / 2, top + _MAP_SIDE / 2), "There is no floor to show.", _FAINT_INK, anchor="mm")
    for number, (caption, view) in enumerate(preview.views.items()):
        x, y = left + number % 2 * (_VIEW_WIDTH + _GAP), top + number // 2 * (_VIEW_HEIGHT + _LINE + _GAP)
        picture.paste(Image.fromarray(view), (x, y))
        _write(pen, (x, y + _VIEW_HEIGHT + 2), caption, _FAINT_INK)
    for number, line in enumerate(advice or ["Nothing looks wrong."]):
        _write(pen, (_GAP, bottom + number * _LINE), line, _WARNING if advice else _INK)
    return picture


def _write(
    pen: ImageDraw.ImageDraw,
    at: tuple[float, float],
    text: str,
    color: tuple[int, int, int] = _INK,
    size: int = 15,
    anchor: str = "la",
) -> None:
    # Pillow's own font has few glyphs beyond ASCII.
    pen.text(at, text.replace("m²", "sq m"), color, ImageFont.load_default(size), anchor)


def _draw_map(site: Site, routes: list[np.ndarray]) -> Image.Image:
    """From above, with the world's x and z on the rules, so that `floor_point` and `floor_region` can be read off."""
    lower, upper = site.navmesh.bounds[:, ::2].astype(float)
    pixels_a_metre = (_MAP_SIDE - 2 * _MAP_MARGIN) / (upper - lower).max()

    def in_pixels(points: np.ndarray) -> np.ndarray:
        return (points[..., ::2] - (lower + upper) / 2) * pixels_a_metre + _MAP_SIDE / 2

    image = Image.new("RGB", (_MAP_SIDE, _MAP_SIDE), "white")
    pen, step = ImageDraw.Draw(image), _round_step(_MAP_SIDE / pixels_a_metre / 10)
    for x, z in step * (np.round((lower + upper) / 2 / step) + np.arange(-5, 6)[:, None]) + 0.0:
        column, row = in_pixels(np.array([x, 0, z]))
        if _MAP_MARGIN < column < _MAP_SIDE - _MAP_MARGIN / 2:
            pen.line((column, 0, column, _MAP_SIDE), _RULE)
            _write(pen, (column, 0), f"x {x:g}", _FAINT_INK, 12, "ma")
        if _MAP_MARGIN / 2 < row < _MAP_SIDE - _MAP_MARGIN / 2:
            pen.line((0, row, _MAP_SIDE, row), _RULE)
            _write(pen, (0, row), f"z {z:g}", _FAINT_INK, 12, "lm")
    for corners in in_pixels(site.navmesh.triangles).reshape(-1, 6).tolist():
        pen.polygon(corners, fill=_UNUSED)
    for x, y in np.rint(in_pixels(site.grid_points(_FLOOR_CELL / pixels_a_metre))).tolist():
        pen.rectangle((x - 1, y - 1, x + 1, y + 1), fill=_CHOSEN)
    for number, route in enumerate(map(in_pixels, routes), 1):
        pen.line(route.ravel().tolist(), fill=PATH, width=1)
        pen.ellipse([*(route[-1] - 3), *(route[-1] + 3)], fill=GOAL)
        pen.ellipse([*(route[0] - 7), *(route[0] + 7)], fill=START)
        _write(pen, route[0].tolist(), str(number), (255, 255, 255), 10, "mm")
    return image


def _round_step(least: float) -> float:
    power = 10 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
