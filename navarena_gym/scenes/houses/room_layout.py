"""Chooses a house's rooms and fits them together, one at a time, on a grid of whole cells."""

from collections.abc import Iterator
from typing import NamedTuple

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.houses.model import Rectangle

CELL = 0.4  # Metres.
DOORWAY_CELLS = 4  # The length of shared wall that a door needs.

# The least and the most cells of each kind's shorter side, and of its longer side.
_SIZES = {
    "living room": ((11, 13), (13, 16)),
    "kitchen": ((9, 11), (11, 12)),
    "dining room": ((10, 11), (11, 13)),
    "bedroom": ((9, 11), (11, 13)),
    "bathroom": ((6, 7), (7, 9)),
    "office": ((7, 9), (9, 11)),
    "hallway": ((5, 6), (13, 22)),
}
# The kinds of room that each is entered from, the likeliest first.
_ENTERED_FROM = {
    "living room": ("hallway",),
    "kitchen": ("hallway", "living room"),
    "dining room": ("kitchen", "living room", "hallway"),
    "bedroom": ("hallway", "landing", "living room"),
    "bathroom": ("hallway", "landing", "bedroom", "living room"),
    "office": ("hallway", "landing", "living room", "dining room", "bedroom"),
}
_MOST_TRIES, _ENOUGH_CANDIDATES = 40, 5


class Plot(NamedTuple):
    """A room's place, in cells."""

    kind: str
    cells: Rectangle
    parent: int | None  # The plot of the same storey that it is entered from.
    has_stairs: bool = False  # They run along its side at min_z.


def lay_out_rooms(rng: PortableRandom) -> list[list[Plot]]:
    """The plots of each storey. The first of each is the one from which the others are reached."""
    programme = _two_storeys(rng) if rng.chance(1 / 3) else [_one_storey(rng)]
    while True:  # Most attempts succeed.
        storeys = _attempt(rng, programme)
        if storeys:
            return storeys


def _one_storey(rng: PortableRandom) -> list[str]:
    count = rng.choice((3, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 8, 9, 10))
    if count < 5:
        return ["living room", "kitchen", "bathroom", "bedroom"][:count]
    first = ["hallway", "living room"] if count > 5 or rng.chance(0.5) else ["living room", "office"]
    extras = [*rng.shuffled(("dining room", "bedroom", "office")), *rng.shuffled(("bathroom", "bedroom"))]
    return [*first, "kitchen", "bedroom", "bathroom", *extras][:count]


def _two_storeys(rng: PortableRandom) -> list[list[str]]:
    below = rng.shuffled(("dining room", "office", "bathroom"))[: rng.choice((1, 1, 1, 2, 2, 3))]
    above = rng.shuffled(("bedroom", "bedroom" if "office" in below else "office"))[: 4 - len(below)]
    above.insert(int(rng.chance(0.6)), "bathroom")
    return [["hallway", "living room", "kitchen", *below], ["landing", "bedroom", *above]]


def _attempt(rng: PortableRandom, programme: list[list[str]]) -> list[list[Plot]] | None:
    has_stairs = len(programme) > 1
    width, length = (7, rng.integer(18, 20)) if has_stairs else _random_size(rng, programme[0][0])
    storeys: list[list[Plot]] = []
    for first, *others in programme:
        plots = [Plot(first, Rectangle(0, 0, length, width), None, has_stairs)]
        for kind in others:
            places = _places_above(rng, kind, storeys[0]) if storeys else _places_beside(rng, kind, plots)
            plot = _best_plot(rng, kind, places, plots)
            if plot:
                plots.append(plot)
            elif not storeys or all(plot.kind != "bathroom" for plot in plots):
                return None  # Only the rooms that follow the bathroom upstairs may be left out.
        storeys.append(plots)
    return storeys


def _random_size(rng: PortableRandom, kind: str) -> tuple[int, int]:
    shorter, longer = _SIZES[kind]
    return rng.integer(*shorter), rng.integer(*longer)


def _places_beside(rng: PortableRandom, kind: str, plots: list[Plot]) -> Iterator[Rectangle]:
    """Areas against a room that could lead to them, with their edges drawn to the lines of existing walls."""
    parents = [plot.cells for other in _ENTERED_FROM[kind] for plot in plots if plot.kind == other]
    lines = [[edge for plot in plots for edge in plot.cells[axis::2]] for axis in (0, 1)]
    for _ in range(_MOST_TRIES):
        parent, axis = parents[0] if rng.chance(0.5) else rng.choice(parents), rng.integer(0, 1)
        depth, length = _random_size(rng, kind)[:: rng.choice((1, -1))]
        start, depth = (parent[axis + 2], depth) if rng.chance(0.5) else (parent[axis], -depth)
        across = _reach(start, depth, lines[axis])
        low, high = parent[1 - axis], parent[3 - axis]
        start = rng.choice([line for line in lines[1 - axis] if low <= line <= high])
        along = _reach(start, length if rng.uniform(low, high) > start else -length, lines[1 - axis])
        (min_x, max_x), (min_z, max_z) = (along, across) if axis else (across, along)
        yield Rectangle(min_x, min_z, max_x, max_z)


def _reach(start: float, length: int, lines: list[float]) -> tuple[float, float]:
    end = start + length
    for shift in (0, -1, 1, -2, 2):
        if end + shift in lines:
            end += shift
            break
    return (start, end) if length > 0 else (end, start)


def _places_above(rng: PortableRandom, kind: str, below: list[Plot]) -> Iterator[Rectangle]:
    """The whole or a part of a room below, so that nothing overhangs."""
    beside_hall = [plot for plot in below[1:] if plot.cells.grown(1).overlaps(below[0].cells)]
    for _ in range(_MOST_TRIES):
        edges = list(rng.choice(beside_hall).cells)
        for axis, length in enumerate(_random_size(rng, kind)[:: rng.choice((1, -1))]):
            spare = edges[axis + 2] - edges[axis] - length
            if spare > 1:
                side = rng.integer(0, 1) if axis == 0 else 1  # The landing is towards min_z.
                edges[axis + 2 * side] += -spare if side else spare
        yield Rectangle(*edges)


def _best_plot(rng: PortableRandom, kind: str, places: Iterator[Rectangle], plots: list[Plot]) -> Plot | None:
    """The place that shares most of its walls, which keeps a house compact without making it one rectangle."""
    (least_short, most_short), (least_long, most_long) = _SIZES[kind]
    candidates: list[tuple[float, Plot]] = []
    usual = [other for other in _ENTERED_FROM[kind] if any(plot.kind == other for plot in plots)]
    for cells in places:
        short, long = sorted(cells.size)
        if not (least_short <= short <= most_short + 1 and least_long <= long <= most_long + 1):
            continue
        if (
            plots[0].has_stairs and cells.min_z < 0
        ):  # The stairs keep an outer wall, and so no door is lost behind them.
            continue
        contacts = _contacts(cells, plots)
        parent = contacts and _choose_parent(usual, plots, contacts)
        if contacts and parent:
            rank, index = parent
            score = sum(contacts) / (short + long) - 0.3 * rank + rng.uniform(0, 0.15)
            if plots[0].has_stairs:  # Rooms along the hall can bear rooms along the landing.
                score += 0.04 * contacts[0] * (cells.min_z > 0)
            candidates.append((score, Plot(kind, cells, index)))
            if len(candidates) == _ENOUGH_CANDIDATES:
                break
    return max(candidates)[1] if candidates else None


def _contacts(cells: Rectangle, plots: list[Plot]) -> list[float] | None:
    """The length of wall shared with each plot; None if one is in the way, or so near that it leaves a slit."""
    contacts = []
    min_x, min_z, max_x, max_z = cells
    for _, (left, back, right, front), _, _ in plots:
        along_x = (max_x if max_x < right else right) - (min_x if min_x > left else left)
        along_z = (max_z if max_z < front else front) - (min_z if min_z > back else back)
        shared, gap = (along_x, -along_z) if along_x > along_z else (along_z, -along_x)
        if shared > 0 and gap != 0 and gap < 5:
            return None
        contacts.append(shared if gap == 0 else 0)
    return contacts


def _choose_parent(usual: list[str], plots: list[Plot], contacts: list[float]) -> tuple[int, int] | None:
    """How unusual the best way in is, and the index of the plot that it leads from."""
    options = [
        (usual.index(plot.kind), index)
        for index, plot in enumerate(plots)
        if plot.kind in usual and contacts[index] >= DOORWAY_CELLS
    ]
    return min(options, default=None)
