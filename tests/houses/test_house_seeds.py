import dataclasses
import hashlib

import numpy as np
import pytest

from navarena_gym.scenes.houses.house import build_house
from navarena_gym.scenes.houses.meshing import obstacle_mesh
from navarena_gym.scenes.houses.model import HouseSeeds


def reseeded(house, **seeds):
    return build_house(house.seeds._replace(**seeds))


def belongings(house):
    return [
        (item.semantic_id, item.category, item.color, item.style, item.paints, round(item.top - item.bottom, 3))
        for item in house.objects
    ]


def test_a_new_objects_seed_only_moves_the_small_objects(houses):
    moved = []
    for house in houses[:20]:
        other = reseeded(house, objects=1234)
        assert dataclasses.replace(other, seeds=house.seeds, objects=house.objects) == house
        assert belongings(other) == belongings(house)
        moved += [before.room != after.room for before, after in zip(house.objects, other.objects)]
    assert np.mean(moved) > 0.4


def test_the_obstacles_do_not_depend_on_the_objects_seed(houses):
    before, after = obstacle_mesh(houses[0]), obstacle_mesh(reseeded(houses[0], objects=1234))
    assert np.array_equal(before.vertices, after.vertices)
    assert np.array_equal(before.triangles, after.triangles)


def test_a_new_furniture_seed_keeps_the_plan(few_houses):
    for house in few_houses:
        other = reseeded(house, furniture=1234)
        assert (other.rooms, other.stairs, other.openings) == (house.rooms, house.stairs, house.openings)
        assert other.furniture != house.furniture


@pytest.mark.parametrize("seeds", [(0, 2**63, 0), (2**63, 0, 2**63), (np.int64(7), np.int64(8), np.int64(9))])
def test_any_seeds_give_the_same_house_twice(seeds):
    assert build_house(HouseSeeds(*seeds)) == build_house(HouseSeeds(*map(int, seeds)))


# Episodes are generated in these houses, so a change to either digest changes the benchmark.
def test_layouts_are_the_same_everywhere(houses):
    assert hashlib.sha256(repr(houses).encode()).hexdigest()[:16] == "3890a1f4b576c8ff"


def test_obstacles_are_the_same_everywhere(few_houses):
    digest = hashlib.sha256()
    for mesh in map(obstacle_mesh, few_houses):
        digest.update(mesh.vertices.astype("<f4").tobytes() + mesh.triangles.astype("<i4").tobytes())
    assert digest.hexdigest()[:16] == "8e3cbe7eb71a43c8"
