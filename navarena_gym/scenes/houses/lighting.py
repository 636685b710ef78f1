"""Works out the light at each vertex of a room, since drawing is unlit."""

import numpy as np

from navarena_gym.scenes.houses.model import CEILING_HEIGHT, House, Item, Room

_LAMPLIGHT, _DAYLIGHT, _AMBIENT = (1.0, 0.88, 0.7), (0.92, 0.97, 1.0), (1.0, 0.975, 0.94)
# A lamp's strength, the distance at which it has halved, and how far up the lamp its bulb is.
_LAMPS = {"ceiling lamp": (0.36, 2.2, -1.6), "floor lamp": (0.7, 0.8, 0.9), "table lamp": (0.65, 0.55, 0.8)}
# Light from no source still favours some directions, or the sides of a box could not be told apart.
_AMBIENT_DIRECTION = np.array([0.05, 0.11, 0.025], np.float32)
_CASTS_NO_SHADOW = ("rug", "ceiling lamp", "floor lamp", "table lamp")
_LETS_LIGHT_THROUGH = ("chair", "office chair", "stool", "plant", "coat stand", "curtain", "picture", "mirror")


def even_light(normals: np.ndarray) -> np.ndarray:
    """The brightness of surfaces that are in no room."""
    return (0.8 + normals @ np.array([-0.04, 0.18, 0.12], np.float32))[:, None]


def light_room(house: House, index: int, points: np.ndarray, normals: np.ndarray, first_shadowed: int) -> np.ndarray:
    """The colour of the light at each point, about 1 where it is bright.

    The points from `first_shadowed` on are the room's own surfaces, which corners and furniture darken.
    """
    room = house.rooms[index]
    furniture = [item for item in house.furniture if item.room == index]
    points, normals = np.ascontiguousarray(points.T), np.ascontiguousarray(normals.T)
    ambient = 0.69 + _AMBIENT_DIRECTION @ normals
    ambient[first_shadowed:] += 0.17 * np.maximum(-normals[1, first_shadowed:], 0)  # The floor lights the ceiling.
    light = np.array(_AMBIENT, np.float32)[:, None] * ambient + _direct_light(house, index, furniture, points, normals)
    light /= np.sqrt(light.mean() / 0.95)  # As eyes adjust to a room with few lamps and windows.
    light /= (1 + 0.6 * light.max(axis=0) ** 4) ** 0.25  # Highlights roll off.
    heights = points[1, :first_shadowed] - room.floor_height
    light[:, :first_shadowed] *= 1.1 * np.minimum(0.74 + 0.4 * heights, 1)
    points, normals = points[:, first_shadowed:], normals[:, first_shadowed:]
    shade = _corner_shade(room, points, normals) * _furniture_shade(furniture, points, normals)
    light[:, first_shadowed:] *= 1.1 * shade
    return light.T


def _direct_light(
    house: House, index: int, furniture: list[Item], points: np.ndarray, normals: np.ndarray
) -> np.ndarray:
    sources = []
    for item in furniture:
        if item.category in _LAMPS:
            (strength, reach, share), (x, z) = _LAMPS[item.category], item.footprint.centre
            sources.append((x, item.bottom + share * (item.top - item.bottom), z, strength, reach, *_LAMPLIGHT))
    for opening in house.openings:
        if index in opening.rooms:
            (x, z), width = opening.footprint.centre, max(opening.footprint.size)
            strength = (0.24 if opening.kind == "window" else 0.06) * width
            sources.append((x, opening.top - 0.3, z, strength, 1.9, *_DAYLIGHT))
    table = np.array(sources, np.float32)
    x, y, z = (table[:, axis, None] - points[axis] for axis in range(3))
    squared = x * x + y * y + z * z + 0.2
    facing = (x * normals[0] + y * normals[1] + z * normals[2]) / np.sqrt(squared)
    received = np.maximum(0.85 * facing + 0.15, 0) * table[:, 3, None] / (1 + squared / np.square(table[:, 4, None]))
    return np.einsum("sc,sv->cv", table[:, 5:], received)


def _corner_shade(room: Room, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    min_x, min_z, max_x, max_z = room.interior
    low = np.array([[min_x], [room.floor_height], [min_z]], np.float32)
    high = np.array([[max_x], [room.floor_height + CEILING_HEIGHT], [max_z]], np.float32)
    distances = np.maximum(np.minimum(points - low, high - points), 0)
    return np.prod(1 - 0.17 * (1 - np.abs(normals)) / np.square(1 + distances / 0.6), axis=0)


def _furniture_shade(furniture: list[Item], points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Darkest under and behind a piece, and fading with the distance from its box."""
    boxes = [
        (item.footprint.min_x, item.bottom, item.footprint.min_z, item.footprint.max_x, item.top, item.footprint.max_z)
        + (0.2 if item.category in _LETS_LIGHT_THROUGH else 0.44,)
        for item in furniture
        if item.category not in _CASTS_NO_SHADOW
    ]
    table = np.array(boxes, np.float32).reshape(-1, 7, 1)
    squared = np.zeros((len(table), points.shape[1]), np.float32)
    for axis in range(3):
        squared += np.square(points[axis] - np.minimum(np.maximum(points[axis], table[:, axis]), table[:, axis + 3]))
    strength = 0.6 + 0.4 * np.maximum(normals[1], 0)
    return np.maximum(np.prod(1 - table[:, 6] * strength / np.square(1 + squared / 0.07), axis=0), 0.42)
