"""Reads the words back, and checks them against the house and the stored walk."""

import itertools
import math
import re

import gymnasium
import numpy as np
import pytest

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.instructions import describe_walk, write_direction, write_object_goal, write_turn_by_turn
from navarena_gym.sampling.instructions.description import AMONG_ROOMS
from navarena_gym.sampling.instructions.house_routes import WalkedStage, place_at
from navarena_gym.sampling.instructions.phrases import COLOR_NAMES, ROOM_KINDS
from navarena_gym.sampling.plan_view import distances_to
from navarena_gym.scenes.houses.categories import FURNITURE_CATEGORIES
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.houses.model import House, HouseSeeds, Item, Rectangle, Room


def any_of(names):
    return "|".join(sorted(names, key=len, reverse=True))


ROOM = re.compile(rf"the ({any_of(ROOM_KINDS)})\b(?! (?:chair|island))")
LANDMARK = re.compile(rf"the (?:({any_of(COLOR_NAMES)}) )?({any_of(FURNITURE_CATEGORIES)})\b")


@pytest.fixture(scope="module", params=[("R2R-CE", "demo"), ("VLN", "val_unseen")], ids="/".join)
def env(request):
    task, split = request.param
    return gymnasium.make(f"NavArena/{task}-v0", split=split, sensors=[]).unwrapped


@pytest.fixture(scope="module")
def routes(env):
    return [(episode, HouseScene.named(episode.scene_id).house) for episode in env.episodes]


def named_by(house, color, category):
    return [item for item in house.furniture if item.category == category and color in ("", item.color)]


def test_rooms_are_named_in_the_order_walked(routes):
    for episode, house in routes:
        places = [place_at(house, position) for position in episode.ground_truth.locations.tolist()]
        walked = iter(getattr(place, "kind", None) for place in places)
        named = ROOM.findall(episode.instruction)
        assert named and all(kind in walked for kind in named), episode.instruction
        climb = np.ptp(episode.ground_truth.locations[:, 1]) > 1.5
        assert ("stairs" in episode.instruction) == climb


def test_landmarks_are_really_passed(routes):
    for episode, house in routes:
        for color, category in LANDMARK.findall(episode.instruction):
            gaps = [
                distances_to(item.footprint, episode.ground_truth.locations).min()
                for item in named_by(house, color, category)
            ]
            assert min(gaps) <= 1, episode.instruction


def test_the_last_room_and_landmark_pick_out_the_goal_alone(routes):
    for episode, house in routes:
        candidates = named_by(house, *LANDMARK.findall(episode.instruction)[-1])
        (item,) = (item for item in candidates if house.rooms[item.room].kind == ROOM.findall(episode.instruction)[-1])
        assert distances_to(item.footprint, episode.goals)[0] <= 0.51


def test_wording_varies_and_is_all_in_the_vocabulary(env, routes):
    assert len({episode.instruction for episode, _ in routes}) == len(routes)
    assert len({" ".join(episode.instruction.split()[:2]) for episode, _ in routes}) >= 10
    unknown = env.episodes.info.vocabulary.index("<unk>")
    assert not any(unknown in env.reset(options={"episode": episode})[0]["instruction"] for episode, _ in routes)


def test_the_stored_actions_walk_the_stored_path(env, routes):
    for episode, _ in routes[::5]:
        env.reset(options={"episode": episode})
        metrics = [env.step(action)[4] for action in episode.ground_truth.actions][-1]["metrics"]
        assert (metrics["success"], metrics["ndtw"]) == (1, pytest.approx(1, abs=1e-3))


def test_left_is_left():
    """Going along the hallway toward -Z, the kitchen is on the -X side and a plant on the +X side."""
    rooms = Room(1, "hallway", 0, 0, Rectangle(0, 0, 2, 8)), Room(2, "kitchen", 0, 0, Rectangle(-4, 0, 0, 8))
    plant = Item(3, "plant", None, 0, Rectangle(1.5, 4, 1.9, 4.4), 0, 1)
    corners = [(1, 0, 7), (1, 0, 1), (-0.2, 0, 1), (-0.2, 0, 5)]
    positions = np.concatenate([np.linspace(a, b, 12, endpoint=False) for a, b in itertools.pairwise(corners)])
    stove = Item(4, "stove", None, 1, Rectangle(-1, 5, -0.4, 5.6), 0, 1)
    house = House(HouseSeeds(0, 0, 0), rooms, (), (plant, stove), ())
    route = describe_walk(house, [WalkedStage(positions, math.pi / 2, stove)])
    hallway, kitchen = route.stages[0].legs
    turns = [AMONG_ROOMS.classify(angle) for angle in (hallway.first_turn, hallway.last_turn, kitchen.first_turn)]
    assert turns == [("full", "right"), ("full", "left"), ("full", "left")]
    assert hallway.landmarks == (("plant", "right"),)
    # The writers of any scene's paths can phrase the same description.
    rng = PortableRandom(0)
    assert re.search(r"right and .* 7 metres, then turn (around|back)", write_turn_by_turn(route, rng))
    assert "north-west" in (text := write_direction(route, rng)) and "ahead and to your right" in text
    assert "灶台" in write_object_goal(route, rng, "zh-CN")
