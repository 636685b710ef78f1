import pytest

from navarena_gym.scenes.houses.house import build_house
from navarena_gym.scenes.houses.model import HouseSeeds


@pytest.fixture(scope="session")
def houses():
    return [build_house(HouseSeeds(seed, seed, seed)) for seed in range(60)]


@pytest.fixture(scope="session")
def few_houses(houses):
    """Three of one storey and three of two."""
    return [house for house in houses if not house.stairs][:3] + [house for house in houses if house.stairs][:3]
