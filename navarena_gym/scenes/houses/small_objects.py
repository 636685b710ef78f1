"""Chooses a house's small objects, and the places on its furniture where they stand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.houses.categories import OBJECTS, choose_look
from navarena_gym.scenes.houses.model import FIRST_OBJECT_ID, Frame, HouseSeeds, Item, width_and_depth
from navarena_gym.scenes.houses.placing import Placer

_SPOT_WIDTH, _SPOT_DEPTH, _SPOT_HEIGHT = 0.34, 0.26, 0.4  # Room for the largest object.
_HIGHEST_SUPPORT = 0.92  # Below the eyes of a short robot.
# To the middle of an aisle. A body gets at least 0.15 m nearer than that.
_FURTHEST_REACH = 0.8

_WORKTOPS = ("counter", "kitchen island", "dining table")
_TABLES = ("dining table", "coffee table", "side table", "desk", "sideboard")
_SHELVES = ("sideboard", "console table", "dresser", "nightstand", "television stand", "filing cabinet", "side table")
_ANYWHERE = (*_WORKTOPS, *_TABLES, *_SHELVES)
_SUPPORTS = {
    "basket": (*_ANYWHERE, "bench", "washing machine"),
    "book": (*_TABLES, *_SHELVES, "bench", "kitchen island"),
    "bottle": (*_ANYWHERE, "washing machine"),
    "bowl": (*_WORKTOPS, *_TABLES, "console table"),
    "camera": (*_TABLES, *_SHELVES),
    "candle": (*_TABLES, *_SHELVES),
    "clock": (*_SHELVES, "desk", "counter"),
    "hat": (*_SHELVES, "bench", "coffee table"),
    "kettle": (*_WORKTOPS, "sideboard", "coffee table"),
    "laptop": (*_TABLES, "kitchen island", "dresser"),
    "mug": _ANYWHERE,
    "radio": (*_ANYWHERE, "washing machine"),
    "saucepan": _WORKTOPS,
    "teddy bear": (*_SHELVES, "bench", "coffee table", "desk"),
    "toaster": _WORKTOPS,
    "vase": _ANYWHERE,
}
_ALL_SUPPORTS = frozenset(support for supports in _SUPPORTS.values() for support in supports)


class Spot(NamedTuple):
    support: Item
    frame: Frame  # It faces the floor from which it is seen.


def find_spots(placer: Placer) -> list[Spot]:
    """The places in a furnished room that are empty, in plain view and within reach."""
    spots: list[Spot] = []
    for support in placer.items:
        if support.category not in _ALL_SUPPORTS or support.top - placer.room.floor_height > _HIGHEST_SUPPORT:
            continue
        taken = [
            item.footprint
            for item in placer.items
            if item.top > support.top + 0.001 and item.bottom < support.top + _SPOT_HEIGHT
        ]
        for frame in _along_edges(support):
            area = frame.around(_SPOT_WIDTH, _SPOT_DEPTH)
            view = frame.to_world(-0.1, 0, 0.1, _FURTHEST_REACH - 0.02)
            if placer.reachable & placer.grid.within(view) and not any(
                area.overlaps(other) or view.overlaps(other) for other in taken
            ):
                spots.append(Spot(support, frame))
                taken.append(area)
    return spots


def _along_edges(support: Item) -> Iterator[Frame]:
    for side in (0, 1, 3, 2) if support.category.endswith((" table", " island")) else (0,):
        turn = (support.turn + side) % 4
        width, depth = width_and_depth(support.footprint, turn)
        count = int(width / 0.38 + 0.01)
        for index in range(count):
            x, z = width * ((index + 0.5) / count - 0.5), max(0.0, depth / 2 - 0.22)
            yield Frame(*support.footprint.centre, turn).moved(x, z)


def place_objects(seeds: HouseSeeds, spots: Sequence[Spot]) -> tuple[Item, ...]:
    owner = PortableRandom("house belongings", seeds.plan, seeds.furniture)
    categories = _choose_categories(owner, spots)
    rng = PortableRandom("house objects", *seeds)
    options = [rng.shuffled(_suitable(category, spots)) for category in categories]
    occupants: dict[int, int] = {}
    for index in rng.shuffled(range(len(categories))):
        _seat(index, options, occupants, set())
    places = {index: spots[spot] for spot, index in occupants.items()}
    items = []
    for index, category in enumerate(categories):
        (width, depth, height), style, main, second = choose_look(owner, OBJECTS[category])
        support, frame = places[index]
        play = int((_SPOT_WIDTH - width) * 50)
        footprint = frame.moved(rng.integer(-play, play) / 100).around(width, depth).snapped()
        place = support.room, footprint, support.top, round(support.top + height, 3), frame.turn
        items.append(Item(FIRST_OBJECT_ID + index, category, main.word, *place, style, (main.rgb, second.rgb)))
    return tuple(items)


def _choose_categories(rng: PortableRandom, spots: Sequence[Spot]) -> list[str]:
    """As many of those wished for as can be given places at once, which makes sure that every seed can place them."""
    wishes = [category for chance in (0.92, 0.3) for category in rng.shuffled(OBJECTS) if rng.chance(chance)]
    chosen: list[str] = []
    options: list[list[int]] = []
    occupants: dict[int, int] = {}
    for category in wishes[: len(spots) * 9 // 10]:
        suitable = _suitable(category, spots)
        if _seat(len(chosen), [*options, suitable], occupants, set()):
            chosen.append(category)
            options.append(suitable)
    return chosen


def _suitable(category: str, spots: Sequence[Spot]) -> list[int]:
    return [index for index, spot in enumerate(spots) if spot.support.category in _SUPPORTS[category]]


def _seat(index: int, options: list[list[int]], occupants: dict[int, int], tried: set[int]) -> bool:
    """Finds an object a spot, moving others on if it must: a step of bipartite matching."""
    for spot in sorted(options[index], key=occupants.__contains__):
        if spot not in tried:
            tried.add(spot)
            if spot not in occupants or _seat(occupants[spot], options, occupants, tried):
                occupants[spot] = index
                return True
    return False
