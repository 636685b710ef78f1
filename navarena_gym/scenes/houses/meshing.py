"""Turns a house into triangles."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from navarena_gym.scenes.houses.categories import NO_OBSTACLES, Size
from navarena_gym.scenes.houses.designs import DESIGNS
from navarena_gym.scenes.houses.lighting import even_light, light_room
from navarena_gym.scenes.houses.model import FACINGS, HEAD_HEIGHT, Frame, House, Item, Rectangle, Rgb, width_and_depth
from navarena_gym.scenes.houses.shapes import GLOW, NORMAL, PAINT, TINT, UV, Builder, Shape
from navarena_gym.scenes.houses.shell import Shell
from navarena_gym.scenes.houses.textures import TEXTURES
from navarena_gym.scenes.meshes.mesh import Mesh

_WHITE = (255, 255, 255)
_HIGHEST_STEP = 0.41  # A bake rounds heights to its cells, and so lets a body climb more than its limit.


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
    return _colored(_assemble(pieces), pieces, attributes, even_light(attributes[:, NORMAL]))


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
        rooms.append(light_room(house, index, points[start:end], normals[start:end], shadowed - start))
    return np.concatenate(rooms)


def _colored(mesh: Mesh, pieces: list[_Piece], attributes: np.ndarray, light: np.ndarray) -> Mesh:
    paints = np.array([(_WHITE, *piece.paints) for piece in pieces], np.float32).reshape(-1, 3) / 255
    paint_ids = np.repeat(np.arange(len(pieces)) * 3, _vertex_counts(pieces)) + attributes[:, PAINT].astype(np.intp)
    light = light + (1 - light) * attributes[:, GLOW, None]
    colors = np.minimum(attributes[:, TINT] * paints.take(paint_ids, axis=0) * light, 255).astype(np.uint8)
    texture_ids = np.concatenate([piece.shape.texture_ids for piece in pieces])
    uvs = np.ascontiguousarray(attributes[:, UV])
    return Mesh(mesh.vertices, mesh.triangles, uvs, colors, texture_ids, TEXTURES, mesh.semantic_ids)
