import itertools
from collections import Counter

import pytest

from navarena_gym.scenes.houses.categories import FURNITURE_CATEGORIES, OBJECT_CATEGORIES
from navarena_gym.scenes.houses.floor_plan_picture import draw_floor_plan
from navarena_gym.scenes.houses.model import Frame
from navarena_gym.scenes.houses.openings import approach


def furnished_rooms(houses):
    for house in houses:
        for index, room in enumerate(house.rooms):
            yield room, [item for item in house.furniture if item.room == index]


def test_plans_vary(houses):
    assert {len(house.rooms) for house in houses} == set(range(3, 11))
    assert 12 <= sum(bool(house.stairs) for house in houses) <= 28
    assert len({tuple(room.area for room in house.rooms) for house in houses}) == len(houses)
    ways = [len(house.stairs) + sum(len(opening.rooms) == 2 for opening in house.openings) for house in houses]
    assert 10 <= sum(count >= len(house.rooms) for count, house in zip(ways, houses)) <= 50, "some have loops"
    kinds = {opening.kind for house in houses for opening in house.openings}
    assert kinds == {"door", "archway", "front door", "window"}


def test_rooms_do_not_overlap_or_overhang(houses):
    for house in houses:
        for room, other in itertools.combinations(house.rooms, 2):
            assert room.storey != other.storey or not room.area.overlaps(other.area)
        for room in house.rooms:
            assert any(below.storey == 0 and below.area.contains(room.area) for below in house.rooms)


def test_every_category_occurs_and_small_objects_are_common(houses):
    assert {item.category for house in houses for item in house.furniture} == set(FURNITURE_CATEGORIES)
    counts = [Counter(item.category for item in house.objects) for house in houses]
    for category in OBJECT_CATEGORIES:
        assert sum(category in count for count in counts) > 0.7 * len(houses)
        assert max(count[category] for count in counts) <= 2


@pytest.mark.parametrize(
    ("kind", "needed"),
    [
        ("living room", {"sofa", "television", "coffee table"}),
        ("kitchen", {"fridge", "sink", "stove"}),
        ("bedroom", {"bed"}),
        ("bathroom", {"toilet", "washbasin"}),
        ("dining room", {"dining table", "chair"}),
        ("office", {"desk", "office chair"}),
    ],
)
def test_rooms_have_their_own_furniture(houses, kind, needed):
    for room, items in furnished_rooms(houses):
        categories = {item.category for item in items}
        if room.kind == kind:
            assert needed <= categories
        else:
            assert not categories & (needed - {"chair", "desk", "dining table"})


def test_the_sofa_faces_the_television(houses):
    for house in houses:
        items = {item.category: item for item in house.furniture}
        sofa, television = items["sofa"], items["television"]
        x, z = Frame(*sofa.footprint.centre, sofa.turn).to_local(television.footprint).centre
        assert x == pytest.approx(0, abs=0.01) and z > 2
        assert abs(sofa.turn - television.turn) == 2


def test_nothing_overlaps_or_leaves_its_room(houses):
    for house in houses:
        solids = [item for item in house.furniture + house.objects if item.category != "rug"]
        assert all(house.rooms[item.room].interior.contains(item.footprint) for item in solids)
        for item, other in itertools.combinations(solids, 2):
            level = item.bottom < other.top and other.bottom < item.top
            assert not (level and item.footprint.overlaps(other.footprint)), (house.seeds, item, other)


def test_doorways_are_clear(houses):
    for house in houses:
        for door in (opening for opening in house.openings if opening.kind != "window"):
            for item in house.furniture:
                if item.room in door.rooms and item.category != "rug" and item.bottom < door.top:
                    assert not item.footprint.overlaps(approach(door, 0.8))


def test_nothing_but_a_rug_is_low_enough_to_step_on(houses):
    for room, items in furnished_rooms(houses):
        assert all(item.top - room.floor_height > 0.42 for item in items if item.category != "rug")


def test_small_objects_stand_on_furniture(houses):
    for house in houses:
        for item in house.objects:
            assert any(each.top == item.bottom and each.footprint.contains(item.footprint) for each in house.furniture)
            assert 0.42 < item.bottom - house.rooms[item.room].floor_height < 1.0


def test_the_plan_is_drawn_to_scale(few_houses):
    for house in few_houses[2:4]:
        small, large = draw_floor_plan(house, 20), draw_floor_plan(house, 40)
        assert large.size == pytest.approx((2 * small.width, 2 * small.height), abs=2)
        assert len(large.getcolors(1 << 20)) > 100
