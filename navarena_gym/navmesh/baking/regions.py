"""Turns basins into regions: none lies over itself, specks of floor are dropped, and small ones are merged."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel
from navarena_gym.navmesh.baking.borders import Borders, trace_borders
from navarena_gym.navmesh.baking.floor import Floor
from navarena_gym.navmesh.baking.grid import LimitError

MOST_BASINS = 100_000


@dataclass
class _Region:
    size: int
    ring: list[int] = field(default_factory=list)  # The neighbours met on a walk round its outside; 0 for a wall.
    stacked: set[int] = field(default_factory=set)  # The regions above and below it.


def form_regions(floor: Floor, basins: np.ndarray, headroom: int, least_island: int, merge_size: int) -> np.ndarray:
    """Each cell's region, or 0. Sizes are in cells."""
    regions = _survey(floor, basins)
    if spirals := [label for label, region in enumerate(regions) if label in region.stacked]:
        basins = _cut_spirals(floor, basins, spirals, headroom)
        regions = _survey(floor, basins)
    owners = list(range(len(regions)))
    for label in _find_specks(regions, least_island):
        regions[label].size = owners[label] = 0
    _merge_small(regions, owners, merge_size)
    return np.array([_owner(owners, label) for label in range(len(owners))], np.uint32).take(basins)


def _survey(floor: Floor, basins: np.ndarray) -> list[_Region]:
    if basins.max() > MOST_BASINS:
        raise LimitError(MOST_BASINS, "patches of floor")
    regions = [_Region(size) for size in np.bincount(basins).tolist()]
    regions[0].size = 0
    borders = trace_borders(floor, basins)

    changes = np.append(True, borders.beyond[1:] != borders.beyond[:-1])[: len(borders.beyond)]
    changes[borders.starts[:-1]] = True
    neighbours = borders.beyond[changes].tolist()
    starts = np.searchsorted(np.flatnonzero(changes), borders.starts).tolist()
    for label, start, end in zip(basins[borders.cells[borders.starts[:-1]]].tolist(), starts, starts[1:]):
        # A region's first loop is its outside.
        regions[label].ring = regions[label].ring or _without_repeats(neighbours[start:end])

    for one, other in _stacked_pairs(floor, basins, borders):
        regions[one].stacked.add(other)
        regions[other].stacked.add(one)
    return regions


def _stacked_pairs(floor: Floor, basins: np.ndarray, borders: Borders) -> set[tuple[int, int]]:
    """Wherever two patches overlap in plan, the border of one passes over or under the other."""
    pairs: set[tuple[int, int]] = set()
    cells, columns = borders.cells, floor.columns[borders.cells]
    others, ends = floor.first_cells[columns], floor.first_cells[columns + 1]
    while len(cells):
        own, found = basins[cells], np.where(others == cells, 0, basins[others])
        is_news = (found > 0) & np.append(True, (own[1:] != own[:-1]) | (found[1:] != found[:-1]))
        pairs.update(zip(own[is_news].tolist(), found[is_news].tolist()))
        more = others + 1 < ends
        cells, others, ends = cells[more], others[more] + 1, ends[more]
    return pairs


def _cut_spirals(floor: Floor, basins: np.ndarray, spirals: list[int], headroom: int) -> np.ndarray:
    """Slice basins that wind over themselves into bands too low to hold two floors."""
    cut = np.where(np.isin(basins, spirals), 0, basins).astype(np.uint32)
    bands = floor.levels.astype(np.int64) // (headroom + 1)
    _label_bands(floor.links, basins, bands, int(basins.max()), cut, np.empty_like(basins))
    return cut


@kernel
def _label_bands(
    links: np.ndarray, basins: np.ndarray, bands: np.ndarray, count: int, labels: np.ndarray, stack: np.ndarray
) -> None:
    for seed in range(len(basins)):
        if labels[seed] or not basins[seed]:
            continue
        count += 1
        labels[seed], stack[0], height = count, seed, as_index(1)
        while height:
            height -= 1
            cell = stack[height]
            for side in range(4):
                beside = links[cell, side]
                if not labels[beside] and basins[beside] == basins[seed] and bands[beside] == bands[seed]:
                    labels[beside], stack[height] = count, beside
                    height += 1


def _find_specks(regions: list[_Region], least_island: int) -> list[int]:
    specks, seen = [], {0}
    for label in range(len(regions)):
        if label in seen:
            continue
        island = [label]
        seen.add(label)
        for member in island:
            fresh = set(regions[member].ring) - seen
            seen |= fresh
            island += fresh
        if sum(regions[member].size for member in island) < least_island:
            specks += island
    return specks


def _merge_small(regions: list[_Region], owners: list[int], merge_size: int) -> None:
    """Give each region that is small, or that touches no wall, to the smallest neighbour that can take it."""

    def current_ring(label: int) -> list[int]:
        region = regions[label]
        region.ring = _without_repeats([_owner(owners, other) or other for other in region.ring])
        return region.ring

    merging = True
    while merging:
        merging = False
        for label, region in enumerate(regions):
            if not region.size or (region.size > merge_size and 0 in region.ring):
                continue
            ring = current_ring(label)
            # Meeting along two stretches, the pair would enclose whatever lies between them.
            takers = [
                other
                for other in ring
                if regions[other].size
                and other not in region.stacked
                and ring.count(other) == 1
                and current_ring(other).count(label) <= 1
            ]
            taker = min(takers, key=lambda other: regions[other].size, default=0)
            if label in regions[taker].ring:
                _absorb(regions, taker, label)
                owners[label] = taker
                merging = True


def _absorb(regions: list[_Region], taker: int, taken: int) -> None:
    grown, gone = regions[taker], regions[taken]
    grown.ring = _without_repeats(_opened_at(grown.ring, taken) + _opened_at(gone.ring, taker))
    grown.size, gone.size = grown.size + gone.size, 0
    grown.stacked |= gone.stacked
    for other in gone.stacked:
        regions[other].stacked.add(taker)


def _opened_at(ring: list[int], label: int) -> list[int]:
    place = ring.index(label)
    return ring[place + 1 :] + ring[:place]


def _without_repeats(ring: list[int]) -> list[int]:
    runs = [label for label, _ in itertools.groupby(ring)]
    return runs[:-1] if len(runs) > 1 and runs[0] == runs[-1] else runs


def _owner(owners: list[int], label: int) -> int:
    while owners[label] != label:
        label = owners[label]
    return label
