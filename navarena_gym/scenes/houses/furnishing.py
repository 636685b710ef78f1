"""What goes into each kind of room, and how it is grouped. The pieces that make the room what it is come first."""

import math
from collections.abc import Callable

from navarena_gym.scenes.houses.categories import FURNITURE
from navarena_gym.scenes.houses.model import CEILING_HEIGHT, HALF_WALL, Frame, House, Wall, width_and_depth
from navarena_gym.scenes.houses.placing import Part, Placer

_RUG = 0.012
_SIDES = (-1, 1)
_MOST_ATTEMPTS = 40
_KITCHEN_RUNS = (
    ("fridge", "counter", "stove", "counter", "sink", "counter"),
    ("counter", "stove", "counter", "sink", "counter"),
    ("sink", "counter", "stove", "counter"),
    ("stove", "counter", "sink", "counter"),
    ("stove", "sink", "counter"),
)


def furnish(house: House, index: int, first_id: int) -> Placer:
    """Furnishes one room. It starts afresh if the first pieces leave no space for one that the room must have."""
    recipe, essentials = _RECIPES[house.rooms[index].kind]
    for attempt in range(_MOST_ATTEMPTS):
        placer = Placer(house, index, first_id, attempt)
        recipe(placer)
        if {item.category for item in placer.items}.issuperset(essentials):
            break
    _dress_windows(placer)
    _hang_pictures(placer)
    _hang_ceiling_lamps(placer)
    return placer


def _living_room(placer: Placer) -> None:
    any(_seating(placer, smallest=attempt > 2) for attempt in range(6))
    if placer.rng.chance(0.4):
        _with_something_above(placer, "fireplace")
    elif placer.rng.chance(0.35):
        piano = placer.part("piano")
        placer.against_wall(piano, placer.part("stool", (0.36, 0.36, 0.5)).at(0, piano.depth + 0.24))
    any(_with_something_above(placer, category) for category in ("sideboard", "console table", "side table"))
    _some(placer, "bookshelf")
    _in_corners(placer, "plant", "floor lamp", "plant")


def _seating(placer: Placer, smallest: bool) -> bool:
    """A sofa that faces the television across a rug and a coffee table."""
    stand, screen, sofa, table = (
        placer.part(category, FURNITURE[category].sizes[0] if smallest else None)
        for category in ("television stand", "television", "sofa", "coffee table")
    )
    screen = _on(stand, screen)
    for attempt in range(12):
        wall = placer.rng.choice(placer.walls)
        backs_onto_wall = wall.room_depth < 4.8 and not smallest
        sofa = sofa.at(0, wall.room_depth - sofa.depth / 2 - 0.16 if backs_onto_wall else 2.8 if smallest else 3.1, 2)
        table = table.at(0, sofa.z - sofa.depth / 2 - 0.42 - table.depth / 2)
        frame = wall.frame.moved(placer.rng.integer(-3 - attempt, 3 + attempt) * 0.12)
        if placer.add(frame, screen, stand, sofa, table):
            break
    else:
        return False
    placer.add(frame, placer.part("rug", (sofa.width + 0.5, 1.8, _RUG)).at(0, table.z + 0.05))
    side, armchair = placer.rng.choice(_SIDES), placer.part("armchair")
    for each in (side, -side)[: placer.rng.integer(1, 2)]:
        placer.add(frame, armchair.at(each * (table.width / 2 + 0.95), table.z - 0.2, -each % 4))
    for each, category in ((side, "side table"), (-side, "floor lamp")):
        piece = placer.part(category)
        placer.add(frame, piece.at(each * (sofa.width + piece.width + 0.12) / 2, sofa.z + 0.1, 2))
    placer.keep_clear(frame.to_world(-stand.width / 2, 0, stand.width / 2, sofa.z))
    if backs_onto_wall:
        placer.add(frame.moved(0, wall.room_depth, 2), placer.part("picture", FURNITURE["picture"].sizes[-1], 1.2))
    return True


def _kitchen(placer: Placer) -> None:
    corner = next(filter(None, (_kitchen_run_in_corner(placer, run) for run in _KITCHEN_RUNS)), None)
    if not corner:
        sink, stove = placer.part("sink"), placer.part("stove")
        placer.against_wall(sink.at(-sink.width / 2), stove.at(stove.width / 2))
    first = () if any(item.category == "fridge" for item in placer.items) else ("fridge",)
    if corner:  # A second run makes an L of the first.
        wall, side = corner
        neighbour = placer.walls[(wall.frame.turn - side) % 4]
        runs = [_kitchen_units(placer, first + ("counter",) * length) for length in (3, 2, 1)]
        if any(_kitchen_run(placer, units, neighbour, -side, start=0.62) for units in runs):
            first = ()
    if first and not _kitchen_run_in_corner(placer, ("fridge", "counter", "counter")):
        placer.against_wall(placer.part("fridge"), tries=30)
    size = FURNITURE["dining table"].sizes[0]
    if not (placer.rng.chance(0.4) and _island(placer)) and not _table_and_chairs(placer, size, with_rug=False):
        table, chair = placer.part("dining table", size), placer.part("chair")
        chairs = [chair.at(side * (table.width + chair.depth) / 2, table.z, -side % 4) for side in _SIDES]
        if not placer.against_wall(table, *chairs, centred=True):
            _some(placer, "sideboard")
    _in_corners(placer, "plant")


def _kitchen_units(placer: Placer, categories: tuple[str, ...]) -> list[Part]:
    """The last is a square, to fill a corner."""
    return [*map(placer.part, categories[:-1]), placer.part(categories[-1], (0.6, 0.6, 0.9))]


def _kitchen_run_in_corner(placer: Placer, categories: tuple[str, ...]) -> tuple[Wall, int] | None:
    units = _kitchen_units(placer, categories)
    return next((corner for corner in placer.corners() if _kitchen_run(placer, units, *corner, start=0.02)), None)


def _kitchen_run(placer: Placer, units: list[Part], wall: Wall, side: int, start: float) -> bool:
    """Units side by side, the last of them `start` from one end of a wall, with cabinets above where they fit."""
    length = math.fsum(unit.width for unit in units)  # How `sum` rounds depends on the Python version.
    edge = wall.length / 2 - start - length
    if edge < -wall.length / 2:
        return False
    row = []
    for unit in units:
        row.append(unit.at(side * (edge + unit.width / 2)))
        edge += unit.width
    if not placer.add(wall.frame, *row):
        return False
    for unit in row:
        if unit.category == "stove":
            placer.add(wall.frame, placer.part("cooker hood", (unit.width, 0.46, 0.95), 1.6).at(unit.x))
        elif unit.category != "fridge":
            placer.add(wall.frame, placer.part("wall cabinet", (unit.width, 0.34, 0.7), 1.5).at(unit.x))
    return True


def _island(placer: Placer) -> bool:
    island, stool = placer.part("kitchen island").at(0, 0), placer.part("stool")
    stools = [stool.at(side * island.width / 4, -island.depth / 2 - 0.22) for side in _SIDES]
    return _in_the_open(placer, island, *stools) is not None


def _dining_room(placer: Placer) -> None:
    sizes = FURNITURE["dining table"].sizes
    any(_table_and_chairs(placer, size, with_rug=True) for size in (placer.rng.choice(sizes[1:]), sizes[1], sizes[0]))
    _with_something_above(placer, "sideboard")
    _some(placer, placer.rng.choice(("bookshelf", "console table")))
    _in_corners(placer, "plant", "floor lamp")


def _table_and_chairs(placer: Placer, size: tuple[float, float, float], with_rug: bool) -> bool:
    table, chair = placer.part("dining table", size).at(0, 0), placer.part("chair")
    count, out = 3 if table.width > 1.8 else 2, (table.depth + chair.depth) / 2
    places = [(index - (count - 1) / 2) * (0.66 if table.width == 1.6 else 0.56) for index in range(count)]
    chairs = [chair.at(x, side * out, 1 + side) for side in _SIDES for x in places]
    frame = _in_the_open(placer, table, *chairs) or _in_the_open(
        placer, table, chairs[0].at(0, -out), chairs[-1].at(0, out, 2)
    )
    if frame and with_rug and placer.rng.chance(0.7):
        placer.add(frame, placer.part("rug", (table.width + 0.8, 2.2, _RUG)).at(0, 0))
    return frame is not None


def _in_the_open(placer: Placer, *parts: Part) -> Frame | None:
    """As near the middle of the room as there is space."""
    along_x, along_z = placer.interior.size
    for attempt in range(8):
        x, z = (placer.rng.integer(-attempt, attempt) * 0.12 for _ in range(2))
        turn = int(along_z > along_x) + (2 * placer.rng.integer(0, 1) if attempt < 4 else placer.rng.integer(0, 3))
        frame = Frame(*placer.interior.centre, turn % 4).moved(x, z)
        if placer.add(frame, *parts):
            return frame
    return None


def _bedroom(placer: Placer) -> None:
    sizes, nightstand = FURNITURE["bed"].sizes, placer.part("nightstand")
    for size, sides in ((None, _SIDES), (sizes[1], _SIDES), (sizes[0], _SIDES), (sizes[0], (1,)), (sizes[0], ())):
        bed = placer.part("bed", size)
        nightstands = [nightstand.at(side * (bed.width + nightstand.width + 0.08) / 2) for side in sides]
        frame = placer.against_wall(bed, *nightstands, tries=24, centred=True)
        if frame:
            _around_bed(placer, frame, bed, nightstands)
            break
    else:
        return
    if not placer.against_wall(placer.part("wardrobe")):
        placer.against_wall(placer.part("wardrobe", FURNITURE["wardrobe"].sizes[0]), tries=24)
    any(_with_something_above(placer, category) for category in ("dresser", "console table"))
    if not (placer.rng.chance(0.5) and _workplace(placer, "chair", tries=8)):
        _some(placer, placer.rng.choice(("armchair", "chair", "bookshelf")))
    _in_corners(placer, placer.rng.choice(("plant", "floor lamp")))


def _around_bed(placer: Placer, frame: Frame, bed: Part, nightstands: list[Part]) -> None:
    lamp = placer.part("table lamp")
    for nightstand in placer.rng.shuffled(nightstands)[: placer.rng.choice((1, 1, 2))]:
        placer.add(frame, _on(nightstand, lamp))
    placer.add(frame, placer.part("picture", FURNITURE["picture"].sizes[2], 1.35))
    if placer.room.floor.texture != "carpet" or placer.rng.chance(0.5):
        placer.add(frame, placer.part("rug", (bed.width + 1.0, 1.8, _RUG)).at(0, 1.8))
    if bed.width > 1.4 and placer.rng.chance(0.35):
        placer.add(frame, placer.part("bench").at(0, bed.depth + 0.24))


def _bathroom(placer: Placer) -> None:
    first, second = ("bathtub", "shower") if placer.rng.chance(0.75) else ("shower", "bathtub")
    has_first = placer.in_corner(placer.part(first))
    basin, toilet = placer.part("washbasin"), placer.part("toilet")
    frame = placer.against_wall(toilet, tries=24, centred=True)
    if frame:
        placer.keep_clear(frame.to_world(-0.36, 0, 0.36, 0.7))
    mirror = placer.part("mirror", bottom=1.16)
    if not placer.against_wall(basin, mirror, tries=20):
        placer.against_wall(placer.part("washbasin", FURNITURE["washbasin"].sizes[0]), tries=24)
    if not has_first or placer.rng.chance(0.4):
        placer.in_corner(placer.part(second))
    if placer.rng.chance(0.4):
        _some(placer, "washing machine")
    placer.against_wall(placer.part("towel rail", bottom=0.7))
    placer.add(Frame(*placer.interior.centre, placer.rng.integer(0, 1)), placer.part("rug", (0.9, 0.6, _RUG)).at(0, 0))


def _office(placer: Placer) -> None:
    any(_workplace(placer, "office chair", tries=20) for _ in range(4))
    _some(placer, "bookshelf", "filing cabinet", *placer.rng.shuffled(("bookshelf", "armchair", "sideboard"))[:2])
    _in_corners(placer, "plant", "floor lamp")
    placer.add(Frame(*placer.interior.centre, placer.rng.integer(0, 1)), placer.part("rug", (2.0, 1.5, _RUG)).at(0, 0))


def _workplace(placer: Placer, seat: str, tries: int) -> bool:
    desk, chair = placer.part("desk"), placer.part(seat)
    frame = placer.against_wall(desk, chair.at(-0.16, desk.depth + chair.z, 2), tries=tries, centred=True)
    if frame:
        placer.add(frame, _on(desk, placer.part("table lamp")).at(0.18 - desk.width / 2, 0.3))
    return frame is not None


def _hallway(placer: Placer) -> None:
    _with_something_above(placer, "console table")
    _in_corners(placer, "coat stand" if placer.room.kind == "hallway" else "floor lamp", "plant")
    _some(placer, placer.rng.choice(("bench", "bookshelf", "bench")))
    wall = max(placer.rng.shuffled(placer.walls), key=lambda wall: wall.length)
    runner = placer.part("rug", (3.0 if wall.length < 6 else 4.2, 0.8, _RUG))
    any(placer.add(wall.frame, runner.at(0, z)) for z in (wall.room_depth / 2, 0.7, wall.room_depth - 0.7))


def _on(support: Part, piece: Part) -> Part:
    return piece._replace(x=support.x, z=support.z, bottom=support.top)


def _some(placer: Placer, *categories: str) -> None:
    for category in categories:
        placer.against_wall(placer.part(category))


def _in_corners(placer: Placer, *categories: str) -> None:
    for category in categories:
        piece = placer.part(category)
        if not placer.in_corner(piece, margin=0.14):
            placer.against_wall(piece.at(0, piece.z + 0.12), tries=4)


def _with_something_above(placer: Placer, category: str) -> bool:
    piece = placer.part(category)
    frame = placer.against_wall(piece, tries=14, centred=True)
    if frame:
        placer.add(frame, placer.part(placer.rng.choice(("mirror", "picture")), bottom=max(1.2, piece.top + 0.16)))
    return frame is not None


def _dress_windows(placer: Placer) -> None:
    if placer.room.kind in ("kitchen", "bathroom"):
        return
    curtain, has_curtains = placer.part("curtain"), placer.rng.chance(0.85)
    for window in placer.windows:
        frame = Frame(*window.footprint.centre, window.turn).moved(0, HALF_WALL)
        width = width_and_depth(window.footprint, window.turn)[0]
        for hem in (0.04, 0.86) if has_curtains else ():  # Above furniture, they end at the sill.
            look = curtain.look._replace(size=(width + 0.6, curtain.depth, 2.3 - hem))
            if placer.add(frame, curtain._replace(look=look, bottom=hem)):
                break
        else:
            placer.add(frame, placer.part("radiator", bottom=0.14))


def _hang_pictures(placer: Placer) -> None:
    for _ in range(1 if placer.room.kind in ("kitchen", "bathroom") else placer.rng.integer(2, 3)):
        picture = placer.part("picture")
        picture = picture._replace(bottom=1.62 - picture.top / 2)
        if placer.room.wainscot_height < picture.bottom:
            placer.against_wall(picture, tries=6, centred=True)


def _hang_ceiling_lamps(placer: Placer) -> None:
    lamp = placer.part("ceiling lamp")
    lamp = lamp._replace(bottom=CEILING_HEIGHT - lamp.top)
    wall = max(placer.walls, key=lambda wall: wall.length)
    for x in (-wall.length / 4, wall.length / 4) if wall.length > 5.8 else (0,):
        any(placer.add(wall.frame, lamp.at(x, z)) for z in (wall.room_depth / 2, 0.7, wall.room_depth - 0.7))


# How each kind of room is furnished, and what it must have.
_RECIPES: dict[str, tuple[Callable[[Placer], None], tuple[str, ...]]] = {
    "living room": (_living_room, ("sofa",)),
    "kitchen": (_kitchen, ("fridge", "sink", "stove")),
    "dining room": (_dining_room, ("dining table",)),
    "bedroom": (_bedroom, ("bed",)),
    "bathroom": (_bathroom, ("toilet", "washbasin")),
    "office": (_office, ("desk",)),
    "hallway": (_hallway, ()),
    "landing": (_hallway, ()),
}
