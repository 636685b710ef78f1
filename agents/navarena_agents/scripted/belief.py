"""A picture of what `Frontier` believes."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from navarena_agents.scripted.evidence import Candidate
from navarena_agents.scripted.navigator import Navigator
from navarena_agents.scripted.voxel_map import FLOOR, SOLID, TRAIL, VIEWED

_UNKNOWN, _VIEWED, _OBSTACLE, _TRAIL = (170, 174, 182), (255, 255, 255), (52, 58, 70), (150, 190, 240)
_PLAN, _UNCERTAIN, _CERTAIN = (30, 100, 220), (240, 170, 30), (220, 40, 60)
_PIXELS_A_CELL, _BORDER = 3, 6


def draw_belief(navigator: Navigator, candidates: Sequence[Candidate]) -> np.ndarray:
    """Return an RGB picture of the agent's storey from above, with the way that it first faced at the top."""
    world = navigator.world
    top, bottom, left, right = np.add(world.bounds, (-_BORDER, _BORDER, -_BORDER, _BORDER)).tolist()
    ground, climb, height = world.ground, world.shape.climb, world.shape.top

    def cells(layer: int, lowest: int, highest: int) -> np.ndarray:
        mask = (1 << highest + 1) - (1 << lowest)
        words = np.array([mask >> 64 * word & (1 << 64) - 1 for word in range(len(world.layers))], np.uint64)
        used = np.flatnonzero(words)
        return (world.layers[used, top:bottom, left:right, layer] & words[used, None, None]).any(axis=0)

    colours = np.full((bottom - top, right - left, 3), _UNKNOWN, np.uint8)
    colours[cells(VIEWED, ground, ground) | cells(FLOOR, ground - climb, ground + climb)] = _VIEWED
    colours[cells(SOLID, ground + climb + 1, ground + height)] = _OBSTACLE
    colours[cells(TRAIL, ground - height, ground + height)] = _TRAIL
    picture = Image.fromarray(colours[::-1, ::-1].repeat(_PIXELS_A_CELL, 0).repeat(_PIXELS_A_CELL, 1))
    pen = ImageDraw.Draw(picture)

    def dot(row: float, column: float, radius: int, colour: tuple[int, int, int]) -> None:
        x, y = (right - column) * _PIXELS_A_CELL, (bottom - row) * _PIXELS_A_CELL
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)

    for candidate in candidates:
        for row, column, level in candidate.points.tolist():
            if 0 <= level - ground < 2 * height:
                dot(row, column, 2, _CERTAIN if candidate.certain else _UNCERTAIN)
    for node in navigator.path:
        dot(node["row"] + 0.5, node["column"] + 0.5, 1, _PLAN)
    dot(*world.place, 5, _PLAN)
    return np.asarray(picture)
