"""The empty house: rooms, stairs, openings and finishes."""

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.houses import palette
from navarena_gym.scenes.houses.model import (
    FIRST_ROOM_ID,
    STAIRS_ID,
    STOREY_HEIGHT,
    Finish,
    Frame,
    House,
    HouseSeeds,
    Rectangle,
    Room,
    Stairs,
    wall_of,
)
from navarena_gym.scenes.houses.openings import HIGH_SILL, LOW_SILL, cut_openings
from navarena_gym.scenes.houses.room_layout import CELL, lay_out_rooms

RISERS, TREAD, STAIRS_WIDTH = 16, 0.28, 1.2


def build_plan(seeds: HouseSeeds) -> House:
    rng, decorator = PortableRandom("house plan", seeds.plan), PortableRandom("house finishes", seeds.plan)
    storeys = lay_out_rooms(rng)
    turn = rng.integer(0, 3)
    turned = [Frame(0, 0, turn).to_world(*plot.cells) for plot in storeys[0]]
    grid = Frame(-min(cells.min_x for cells in turned), -min(cells.min_z for cells in turned), turn)
    boards = Finish(decorator.choice(("planks", "planks", "parquet")), decorator.choice(palette.FLOORBOARDS))
    rooms: list[Room] = []
    links = []
    for storey, plots in enumerate(storeys):
        first = len(rooms)
        for plot in plots:
            if plot.parent is not None:
                links.append((len(rooms), first + plot.parent))
            area = Rectangle(*(edge * CELL for edge in grid.to_world(*plot.cells))).snapped()
            finishes = _choose_finishes(decorator, plot.kind, boards)
            rooms.append(Room(FIRST_ROOM_ID + len(rooms), plot.kind, storey, storey * STOREY_HEIGHT, area, *finishes))
    stairs = (_place_stairs(rng, rooms[0], turn),) if len(storeys) > 1 else ()
    openings = cut_openings(rng, tuple(rooms), stairs, links)
    return House(seeds, tuple(rooms), stairs, (), (), openings, decorator.choice(palette.DOORS))


def _place_stairs(rng: PortableRandom, hall: Room, turn: int) -> Stairs:
    middle = wall_of(hall.interior, turn).frame.moved(0, STAIRS_WIDTH / 2)
    run, direction = (RISERS - 1) * TREAD, rng.choice((-1, 1))
    (bottom_x, bottom_z), (top_x, top_z) = (middle.point(end * direction * run / 2, 0) for end in (-1, 1))
    bottom, top = (round(bottom_x, 3), 0.0, round(bottom_z, 3)), (round(top_x, 3), STOREY_HEIGHT, round(top_z, 3))
    return Stairs(STAIRS_ID, middle.around(run, STAIRS_WIDTH).snapped(), bottom, top, turn, direction)


def _choose_finishes(rng: PortableRandom, kind: str, boards: Finish) -> tuple[Finish, Finish, Finish | None, float]:
    """The floor, the walls, and the wainscot with its height."""
    if kind in ("kitchen", "bathroom"):
        floor = Finish(rng.choice(("floor tiles", "floor tiles", "chequer")), rng.choice(palette.FLOOR_TILES))
        tiles = Finish(rng.choice(("brick tiles", "square tiles")), rng.choice(palette.WALL_TILES))
        return floor, Finish("plaster", rng.choice(palette.PALE_WALLS)), tiles, rng.choice((HIGH_SILL, 1.6))
    carpeted = kind in ("bedroom", "office") and rng.chance(0.3)
    floor = Finish("carpet", rng.choice(palette.CARPETS)) if carpeted else boards
    texture = rng.choice(("plaster", "plaster", "plaster", "plaster", "stripes", "sprigs"))
    walls = Finish(texture, rng.choice(palette.PALE_WALLS + palette.COLORED_WALLS))
    if rng.chance(0.12 if kind == "bedroom" else 0.3):
        return floor, walls, Finish("panels", palette.TRIM), LOW_SILL
    return floor, walls, None, 0.0
