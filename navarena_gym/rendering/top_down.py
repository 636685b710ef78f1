"""A map of the walkable floor, seen from above: +X is to the right and -Z is up."""

import functools
import math

import numpy as np
from PIL import Image, ImageDraw

from navarena_gym.navmesh.navmesh import NavMesh

BACKGROUND, OUT_OF_REACH, FLOOR = (255, 255, 255), (240, 240, 240), (190, 196, 204)
PATH, START, AGENT, GOAL = (30, 100, 220), (20, 50, 120), (240, 140, 20), (40, 170, 80)
REFERENCE, GOAL_ELSEWHERE = (130, 210, 150), (160, 90, 200)

LARGEST_MAP_SIDE = 4096

_SAME_STOREY = 1.2
_MARGIN = 0.04
_OVERSAMPLING = 2


def draw_top_down(
    navmesh: NavMesh,
    positions: np.ndarray,
    yaw: float,
    goals: np.ndarray,
    size: int,
    reference: np.ndarray | None = None,
) -> np.ndarray:
    """Draw the floor around an agent and its path. Other storeys and islands are paler.

    Args:
        navmesh: The walkable floor.
        positions: (N, 3) positions that the agent has had, with its present one last.
        yaw: The agent's heading, in radians.
        goals: (G, 3) positions to mark as goals. One on another storey is a triangle that points up or down.
        size: The side of the picture, in pixels.
        reference: (P, 3) points of a reference path to draw under the agent's.

    Returns:
        A (size, size, 3) `uint8` picture.
    """
    side, in_pixels = size * _OVERSAMPLING, functools.partial(_in_pixels, navmesh, size)
    here = np.abs(navmesh.triangles[..., 1].mean(axis=1) - positions[-1, 1]) < _SAME_STOREY
    here &= navmesh.triangle_islands == navmesh.island(positions[-1])
    image = _floor(navmesh, size, here.tobytes()).copy()
    pen, marker = ImageDraw.Draw(image), side / 64
    if reference is not None and len(reference) > 1:
        pen.line(in_pixels(reference).ravel().tolist(), fill=REFERENCE, width=max(1, round(marker / 2)), joint="curve")
    rises, radius = goals[:, 1] - positions[-1, 1], marker * (0.6 if len(goals) == 1 else 0.25)
    for (x, y), rise in zip(in_pixels(goals).tolist(), rises.tolist()):
        if abs(rise) >= _SAME_STOREY:  # A triangle points to the storey that it is on.
            pen.regular_polygon((x, y, 1.8 * radius), 3, rotation=0 if rise > 0 else 180, fill=GOAL_ELSEWHERE)
    for points, color, reach in (
        (goals[abs(rises) < _SAME_STOREY], GOAL, radius),
        (positions[:1], START, 0.6 * marker),
    ):
        for x, y in in_pixels(points).tolist():
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), fill=color)
    pen.line(in_pixels(positions).ravel().tolist(), fill=PATH, width=max(1, round(marker / 3)), joint="curve")
    x, y = in_pixels(positions[-1]).tolist()
    arrow = ((0.0, 1.5), (2.4, 1.2), (math.pi, 0.3), (-2.4, 1.2))  # Angle from ahead, and reach.
    pen.polygon(
        [(x - marker * r * math.sin(yaw + a), y - marker * r * math.cos(yaw + a)) for a, r in arrow], fill=AGENT
    )
    return np.array(image.reduce(_OVERSAMPLING))


def _in_pixels(navmesh: NavMesh, size: int, points: np.ndarray) -> np.ndarray:
    side, (lower, upper) = size * _OVERSAMPLING, navmesh.bounds[:, ::2]
    return (points[..., ::2] - (lower + upper) / 2) * (side * (1 - 2 * _MARGIN) / (upper - lower).max()) + side / 2


@functools.lru_cache(maxsize=2)  # It is most of the work, and changes only with the storey.
def _floor(navmesh: NavMesh, size: int, is_here: bytes) -> Image.Image:
    image, here = Image.new("RGB", (size * _OVERSAMPLING,) * 2, BACKGROUND), np.frombuffer(is_here, bool)
    pen = ImageDraw.Draw(image)
    for chosen, color in ((~here, OUT_OF_REACH), (here, FLOOR)):
        for corners in _in_pixels(navmesh, size, navmesh.triangles[chosen]).reshape(-1, 6).tolist():
            pen.polygon(corners, fill=color)
    return image
