"""Turns a house into triangles, with the light worked out at each vertex, since drawing is unlit."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from navarena_gym.scenes.houses.categories import NO_OBSTACLES, Size
from navarena_gym.scenes.houses.designs import DESIGNS
from navarena_gym.scenes.houses.model import (
    CEILING_HEIGHT,
    FACINGS,
    HEAD_HEIGHT,
    Frame,
    House,
    Item,
    Rectangle,
    Rgb,
    Room,
    width_and_depth,
)
from navarena_gym.scenes.houses.shapes import GLOW, NORMAL, PAINT, TINT, UV, Builder, Shape
from navarena_gym.scenes.houses.shell import Shell
from navarena_gym.scenes.houses.textures import TEXTURES
from navarena_gym.scenes.meshes.mesh import Mesh

_WHITE = (255, 255, 255)
_HIGHEST_STEP = 0.41  # A bake rounds heights to its cells, and so lets a body climb more than its limit.

_LAMPLIGHT, _DAYLIGHT, _AMBIENT = (1.0, 0.88, 0.7), (0.92, 0.97, 1.0), (1.0, 0.975, 0.94)
# A lamp's strength, the distance at which it has halved, and how far up the lamp its bulb is.
_LAMPS = {"ceiling lamp": (0.36, 2.2, -1.6), "floor lamp": (0.7, 0.8, 0.9), "table lamp": (0.65, 0.55, 0.8)}
# Light from no source still favours some directions, or the sides of a box could not be told apart.
_AMBIENT_DIRECTION = np.array([0.05, 0.11, 0.025], np.float32)
_CASTS_NO_SHADOW = ("rug", "ceiling lamp", "floor lamp", "table lamp")
_LETS_LIGHT_THROUGH = ("chair", "office chair", "stool", "plant", "coat stand", "curtain", "picture", "mirror")


class _Piece(NamedTuple):
    shape: Shape
    semantic_id: int
    room: int  # Whose light falls on it.
    frame: Frame = Frame(0.0, 0.0, 0)
    bottom: float = 0.0
    paints: tuple[Rgb, Rgb] = (_WHITE, _WHITE)
    takes_shadows: bool = False


def house_mesh(house: House, colored: bool) -> Mesh:
    """Return the mesh of a house and of everything in it, with semantic ids.

    Args:
        house: The house, from `build_house`.
        colored: Whether to add textures and lighting. Floors and walls then have more triangles, but the same shape.
    """
    pieces = [*_fittings(house), *map(_item_piece, house.furniture + house.objects)]
    for index, room in enumerate(house.rooms):
        shell = Shell(house, index, lit=colored)
        for shape in (*shell.floor_and_walls(), *shell.ceiling_and_mouldings()):
            pieces.append(_Piece(shape, room.semantic_id, index, takes_shadows=True))
    pieces.sort(key=lambda piece: (piece.room, piece.takes_shadows))
    mesh = _assemble(pieces)
    if not colored:
        return mesh
    attributes = _attributes(pieces)
    return _colored(mesh, pieces, attributes, _light(house, pieces, mesh.vertices, attributes[:, NORMAL]))


def obstacle_mesh(house: House) -> Mesh:
    """What a navmesh is baked from. It does not depend on the objects' seed.

    So that a bed or a table does not become an island, furniture keeps only what is too high to step on, and its
    tops face down. It stops a body all the same.
    """
    fixed = list(_fittings(house))
    for index, room in enumerate(house.rooms):
        fixed += [_Piece(shape, room.semantic_id, index) for shape in Shell(house, index, lit=False).floor_and_walls()]
    furniture = [
        _item_piece(item, _barrier_shape if item.bottom == house.rooms[item.room].floor_height else _design_shape)
        for item in house.furniture
        if item.category not in NO_OBSTACLES
    ]
    return _assemble(fixed + furniture)


def item_mesh(item: Item) -> Mesh:
    """Return the mesh of one item where it stands, in colour and under an even light."""
    pieces = [_item_piece(item)]
    attributes = _attributes(pieces)
    return _colored(_assemble(pieces), pieces, attributes, _even_light(attributes[:, NORMAL]))


@functools.lru_cache(maxsize=1024)  # More than there are combinations.
def _design_shape(design: str, size: Size, style: int) -> Shape:
    builder = Builder()
    DESIGNS[design](builder, size, style)
    return builder.finish()


@functools.lru_cache(maxsize=512)
def _barrier_shape(design: str, size: Size, style: int) -> Shape:
    shape = _design_shape(design, size, style)
    x, y, z = shape.vertices.T[:, shape.triangles.T]
    faces_up = (z[1] - z[0]) * (x[2] - x[0]) > (x[1] - x[0]) * (z[2] - z[0])
    triangles = np.where(faces_up[:, None], shape.triangles[:, ::-1], shape.triangles)
    kept = y.max(axis=0) > _HIGHEST_STEP
    return shape._replace(triangles=triangles[kept], texture_ids=shape.texture_ids[kept])


def _size(footprint: Rectangle, turn: int, height: float) -> Size:
    return *width_and_depth(footprint, turn), round(height * 1000) / 1000


def _fitted(design: str, footprint: Rectangle, turn: int, height: float, style: int) -> tuple[Shape, Frame]:
    return _design_shape(design, _size(footprint, turn, height), style), Frame(*footprint.centre, turn)


def _item_piece(item: Item, make_shape: Callable[[str, Size, int], Shape] = _design_shape) -> _Piece:
    shape = make_shape(item.category, _size(item.footprint, item.turn, item.top - item.bottom), item.style)
    frame = Frame(*item.footprint.centre, item.turn)
    return _Piece(shape, item.semantic_id, item.room, frame, item.bottom, item.paints, item.category == "rug")


def _fittings(house: House) -> Iterator[_Piece]:
    paints = house.joinery, house.rooms[0].floor.tint
    for opening in house.openings:
        room = opening.rooms[0]
        style = 0
        if opening.kind == "window":
            style = house.seeds.plan % 2 + opening.semantic_id % 3 * 2 + house.rooms[room].storey * 6
        parts = [(opening.kind, opening.footprint, opening.turn, opening.top - opening.bottom, style)]
        if opening.leaf:
            parts.append(("door leaf", *opening.leaf, HEAD_HEIGHT - 0.04, 0))
        for part in parts:
            shape, frame = _fitted(*part)
            yield _Piece(shape, opening.semantic_id, room, frame, opening.bottom, paints)
    for flight in house.stairs:
        shape, frame = _fitted("stairs", flight.area, flight.turn, flight.top[1], flight.direction)
        yield _Piece(shape, flight.semantic_id, 0, frame, 0.0, paints)


def _assemble(pieces: list[_Piece]) -> Mesh:
    vertex_counts = _vertex_counts(pieces)
    triangle_counts = [len(piece.shape.triangles) for piece in pieces]
    vertices = np.concatenate([piece.shape.vertices for piece in pieces])
    _turn(vertices, pieces, vertex_counts)
    vertices += np.repeat([(piece.frame.x, piece.bottom, piece.frame.z) for piece in pieces], vertex_counts, axis=0)
    triangles = np.concatenate([piece.shape.triangles for piece in pieces])
    triangles += np.repeat(np.cumsum(vertex_counts, dtype=np.int32) - vertex_counts, triangle_counts)[:, None]
    semantic_ids = np.repeat(np.array([piece.semantic_id for piece in pieces], np.int32), triangle_counts)
    rounded = np.rint(vertices * 10_000) / 10_000 + 0.0  # Adding zero turns -0.0 into 0.0.
    return Mesh(rounded.astype(np.float32), triangles, semantic_ids=semantic_ids)


def _turn(vectors: np.ndarray, pieces: list[_Piece], counts: np.ndarray) -> None:
    sine, cosine = np.repeat(np.array([FACINGS[piece.frame.turn] for piece in pieces], vectors.dtype).T, counts, axis=1)
    x, z = vectors[:, 0], vectors[:, 2]
    vectors[:, 0], vectors[:, 2] = x * cosine + z * sine, z * cosine - x * sine


def _vertex_counts(pieces: list[_Piece]) -> np.ndarray:
    return np.array([len(piece.shape.vertices) for piece in pieces], np.int32)


def _attributes(pieces: list[_Piece]) -> np.ndarray:
    attributes = np.concatenate([piece.shape.attributes for piece in pieces])
    _turn(attributes[:, NORMAL], pieces, _vertex_counts(pieces))
    return attributes


def _light(house: House, pieces: list[_Piece], points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The pieces are in the order of their rooms, and in each room those that take shadows come last."""
    groups = np.bincount([2 * piece.room + piece.takes_shadows for piece in pieces], _vertex_counts(pieces))
    starts = [0, *np.cumsum(groups).astype(int)]
    rooms = []
    for index in range(len(house.rooms)):
        start, shadowed, end = starts[2 * index : 2 * index + 3]
        rooms.append(_light_room(house, index, points[start:end], normals[start:end], shadowed - start))
    return np.concatenate(rooms)


def _colored(mesh: Mesh, pieces: list[_Piece], attributes: np.ndarray, light: np.ndarray) -> Mesh:
    paints = np.array([(_WHITE, *piece.paints) for piece in pieces], np.float32).reshape(-1, 3) / 255
    paint_ids = np.repeat(np.arange(len(pieces)) * 3, _vertex_counts(pieces)) + attributes[:, PAINT].astype(np.intp)
    light = light + (1 - light) * attributes[:, GLOW, None]
    colors = np.minimum(attributes[:, TINT] * paints.take(paint_ids, axis=0) * light, 255).astype(np.uint8)
    texture_ids = np.concatenate([piece.shape.texture_ids for piece in pieces])
    uvs = np.ascontiguousarray(attributes[:, UV])
    return Mesh(mesh.vertices, mesh.triangles, uvs, colors, texture_ids, TEXTURES, mesh.semantic_ids)


def _even_light(normals: np.ndarray) -> np.ndarray:
    """The brightness of surfaces that are in no room."""
    return (0.8 + normals @ np.array([-0.04, 0.18, 0.12], np.float32))[:, None]


def _light_room(house: House, index: int, points: np.ndarray, normals: np.ndarray, first_shadowed: int) -> np.ndarray:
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
