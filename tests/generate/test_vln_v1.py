"""Reads VLN-v1's instructions as a follower would, with none of the code that wrote them."""

import itertools
import math
import re
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest

from navarena_gym import Action
from navarena_gym.sampling.instructions.phrases import COLOR_NAMES, COUNTS, ROOM_KINDS
from navarena_gym.scenes.houses.categories import FURNITURE_CATEGORIES
from navarena_gym.scenes.houses.house_scene import HouseScene


def any_of(names):
    return "|".join(sorted(names, key=len, reverse=True))


KIND = any_of(ROOM_KINDS)
LANDMARK = re.compile(rf"the (?:({any_of(COLOR_NAMES)}) )?({any_of(FURNITURE_CATEGORIES)})\b")
ENTERING = re.compile(rf"(?:enter|into|onto|stairs(?: up| down)? to) the ({KIND})(?: on your (left|right))?")
TURN = re.compile(
    r"(?:turn|go|head|take a|turn to your|opening on the) (left|right)|turn around|turn back|face the other way"
)
VISIT = re.compile(r"(?:walk up to|go over to|go as far as) the [a-z ]+\. ")
SIGN = {"left": 1, "right": -1}


class Told(NamedTuple):
    """What is said of one room: its `words`, its `turns` (a side, or None for around), and the kind of the next."""

    words: str
    turns: list
    next_kind: str | None


def read(text):
    told, text, start = [], text.lower(), 0
    for entering in ENTERING.finditer(text):
        words = text[start : entering.end()].lstrip(". ")
        turns = [turn[1] for turn in TURN.finditer(words)] + [entering[2]] * bool(entering[2])
        told.append(Told(words, turns, entering[1]))
        start = entering.end()
    return [*told, Told(text[start:], [turn[1] for turn in TURN.finditer(text[start:])], None)]


def room_at(house, point):
    x, y, z = point
    rooms = [room for room in house.rooms if room.area[0] <= x <= room.area[2] and room.area[1] <= z <= room.area[3]]
    return min(rooms, key=lambda room: abs(room.floor_height - y))


def gaps(item, points):
    plan = np.reshape(points, (-1, 3))[:, ::2]
    return np.linalg.norm(plan - plan.clip(item.footprint[:2], item.footprint[2:]), axis=1)


def headings(episode):
    """In degrees to the left of the start's, on arriving at each location of the stored walk."""
    turned = np.cumsum([{Action.LEFT: 15, Action.RIGHT: -15}.get(one, 0) for one in episode.ground_truth.actions])
    return np.append(0, turned[np.equal(episode.ground_truth.actions, Action.FORWARD)])


def items_named(house, words, kind):
    color, category = LANDMARK.findall(words)[-1]
    named = (item for item in house.furniture if item.category == category and color in ("", item.color))
    return [item for item in named if house.rooms[item.room].kind == kind]


def landmark_of(episode, house):
    room = room_at(house, episode.ground_truth.locations[-1])
    (item,) = (one for one in items_named(house, episode.instruction, room.kind) if house.rooms[one.room] is room)
    return item


def turns_agree(episode, house):
    """Whether the turn on the spot is told first, and each room's turns are taken in that room and in order."""
    told, heading = read(episode.instruction), headings(episode)
    opening = TURN.match(told[0].words)
    if abs(heading[1]) > 35:
        expected = None if abs(heading[1]) > 140 else "left" if heading[1] > 0 else "right"
        if not opening or opening[1] != expected:
            return False
    rooms = [room_at(house, point) for point in episode.ground_truth.locations]
    entries = [index for index in range(1, len(rooms)) if rooms[index] is not rooms[index - 1]]
    at = 0
    for room in told:
        ahead = (index for index in entries if index > at and rooms[index].kind == room.next_kind)
        end = next(ahead, len(rooms) - 1)
        for side in room.turns:
            for index in range(at + 1, end + 1):
                changes = heading[index] - heading[at:index]
                if (changes * SIGN[side] >= 30).any() if side else (abs(changes) >= 135).any():
                    break
            else:
                return False
            # A long turn may be told as two, so the next one may begin where this one has got to.
            at = index
        at = end
    return True


def angle_between(before, after):
    return math.degrees(math.atan2(before[1] * after[0] - before[0] * after[1], np.dot(before, after)))


def fits(told, facing, toward, through):
    """Whether a doorway might be meant. `toward` leads to it, and `through` is the way through it."""
    on_entering, at_doorway = angle_between(facing, toward), angle_between(toward, through)
    last_clause = re.split(r", | and |then ", told.words)[-1]
    turns_in = re.search("left|right", last_clause)
    if turns_in and at_doorway * SIGN[turns_in[0]] < 10:
        return False
    first = TURN.match(re.sub(r"^(then|next,|now|from there,) ", "", told.words))
    if first and first[0] not in last_clause:
        is_other_way = (
            on_entering * SIGN[first[1]] < 10 and abs(on_entering) < 140 if first[1] else abs(on_entering) < 90
        )
        if is_other_way:
            return False
    length = re.search(r"(\w+) metres", told.words)
    return not length or abs(COUNTS.index(length[1]) - np.linalg.norm(toward)) < 1.9


def rooms_meant(episode, house):
    """Follow the words from the last landmark on the way, through every doorway that fits, to the last landmark."""
    *before, text = VISIT.split(episode.instruction.lower())
    walk, at = episode.ground_truth.locations, 0
    if before:
        visit = VISIT.search(episode.instruction.lower())
        (via,) = items_named(house, visit[0], read(episode.instruction[: visit.start()])[-2].next_kind)
        waypoints = [point for point in episode.reference_path if room_at(house, point) is house.rooms[via.room]]
        beside = next(point for point in waypoints if gaps(via, point)[0] <= 0.75)
        at = np.linalg.norm(walk - beside, axis=1).argmin()
    yaw = episode.start_yaw + math.radians(headings(episode)[at])
    readings = [(None, room_at(house, walk[at]), walk[at, ::2], (-math.sin(yaw), -math.cos(yaw)))]
    *steps, arrival = read(text)
    for told in steps:
        onward = []
        for previous, room, position, facing in readings:
            if "stairs" in told.words:
                (stairs,) = house.stairs
                ends = np.array([stairs.bottom, stairs.top])[:: -1 if room.storey else 1]
                if room_at(house, ends[0]) is room:
                    onward.append((room, room_at(house, ends[1]), ends[1, ::2], (ends[1] - ends[0])[::2]))
                continue
            for opening in house.openings:
                for here, there in itertools.permutations(house.rooms[index] for index in (opening.rooms * 2)[:2]):
                    if here is room and there not in (room, previous) and there.kind == told.next_kind:
                        centre, across = np.array(opening.footprint.centre), np.argmin(opening.footprint.size)
                        through = np.eye(2)[across] * np.sign(there.area.centre[across] - centre[across])
                        if fits(told, facing, centre - position, through):
                            onward.append((room, there, centre, through))
        readings = onward
    named = items_named(house, arrival.words, steps[-1].next_kind)
    return {room for _, room, _, _ in readings} & {house.rooms[item.room] for item in named}


@pytest.fixture(scope="module", params=["val_seen", "val_unseen"])
def env(request):
    return gymnasium.make("NavArena/VLN-v1", split=request.param, sensors=[]).unwrapped


@pytest.fixture(scope="module")
def routes(env):
    houses = {scene_id: HouseScene.named(scene_id).house for scene_id in env.episodes.scene_ids}
    return [(episode, houses[episode.scene_id]) for episode in env.episodes]


def test_every_turn_in_the_words_is_walked(routes):
    assert [episode.episode_id for episode, house in routes if not turns_agree(episode, house)] == []


def test_many_goals_are_told_apart_only_by_the_route(routes):
    needs_route = 0
    for episode, house in routes:
        room = house.rooms[landmark_of(episode, house).room]
        if len(items_named(house, episode.instruction, room.kind)) > 1:
            needs_route += 1
            assert rooms_meant(episode, house) == {room}, episode.instruction
    assert needs_route >= 0.3 * len(routes)


def test_the_goal_is_the_floor_within_a_metre_of_the_landmark_and_in_its_room(env, routes):
    rng, behind_a_wall = np.random.default_rng(0), 0
    for episode, house in routes[::10]:
        env.reset(options={"episode": episode})
        item, navmesh = landmark_of(episode, house), env.navmesh
        room, area = house.rooms[item.room], item.footprint.grown(1.3)
        # Snapping puts many of these right against the furniture and the walls.
        points = navmesh.snap(np.insert(rng.uniform(area[:2], area[2:], (300, 2)), 1, room.floor_height, axis=1))
        points = points[navmesh.island(points) == navmesh.island(episode.start_position)]
        points = points[abs(points[:, 1] - room.floor_height) < 0.3]
        succeeds = navmesh.geodesic_distance(points, episode.goals) < env.protocol.success_distance
        in_room = np.array([room_at(house, point) is room for point in points])
        is_clear_of_doorways = (abs(points[:, ::2, None] - np.reshape(room.area, (2, 2)).T) > 0.05).all(axis=(1, 2))
        assert succeeds[in_room & is_clear_of_doorways & (gaps(item, points) < 0.9)].all()
        assert succeeds[in_room & (gaps(item, points) < 0.97)].mean() > 0.9
        assert not succeeds[~in_room | (gaps(item, points) > 1.002)].any()
        behind_a_wall += np.count_nonzero(~in_room & (gaps(item, points) < 1))
    assert behind_a_wall > 100


def test_the_stored_actions_succeed_and_the_words_are_v0s(env, routes):
    vocabulary = env.episodes.info.vocabulary
    assert vocabulary == gymnasium.make("NavArena/R2R-CE-v0", split="demo").unwrapped.episodes.info.vocabulary
    for episode, _ in routes[::10]:
        assert vocabulary.index("<unk>") not in env.reset(options={"episode": episode})[0]["instruction"]
        assert [env.step(action)[4] for action in episode.ground_truth.actions][-1]["is_success"]
