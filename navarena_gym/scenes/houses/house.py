"""Lays out a whole house from its three seeds."""

from dataclasses import replace

from navarena_gym.scenes.houses.furnishing import furnish
from navarena_gym.scenes.houses.model import FIRST_FURNITURE_ID, House, HouseSeeds, Item
from navarena_gym.scenes.houses.plan import build_plan
from navarena_gym.scenes.houses.small_objects import Spot, find_spots, place_objects


def build_house(seeds: HouseSeeds) -> House:
    """Lay out a house. `house_mesh` makes its triangles.

    Args:
        seeds: The seeds of its plan, furniture and small objects. They give the same house on every platform.

    Examples:
        >>> build_house(HouseSeeds(1, 0, 0)).rooms == build_house(HouseSeeds(1, 5, 0)).rooms  # The same plan.
        True
    """
    house = build_plan(seeds)
    furniture: list[Item] = []
    spots: list[Spot] = []
    for index in range(len(house.rooms)):
        placer = furnish(house, index, FIRST_FURNITURE_ID + len(furniture))
        furniture += placer.items
        spots += find_spots(placer)
    return replace(house, furniture=tuple(furniture), objects=place_objects(seeds, spots))
