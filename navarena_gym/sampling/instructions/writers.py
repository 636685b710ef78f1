"""Four ways to phrase the description of a route. `rng` chooses the phrases, and `language` is one of `LANGUAGES`."""

import math
from collections.abc import Sequence

from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.instructions.description import AMONG_ROOMS, IN_THE_OPEN, STAIRS, Leg, RouteDescription
from navarena_gym.sampling.instructions.phrases import COUNTS, PATH_PHRASES, ROOM_PHRASES, Phrasebook, object_name
from navarena_gym.sampling.plan_view import turn_angle

_EAST = (1.0, 0.0)
_NOTABLE_RISE = 1.0
_LONG_LEG = 2.5


def write_direction(route: RouteDescription, rng: PortableRandom, language: str = "en-US") -> str:
    """Say how far away the goal is as the crow flies, and in which direction.

    North is -Z, which an agent cannot sense, so the direction from its own heading is given too.
    """
    words = Phrasebook(PATH_PHRASES[language], rng)
    compass, side = (round(turn_angle(zero, route.offset) / (math.pi / 4)) % 8 for zero in (_EAST, route.facing))
    distance = _distance(words, math.hypot(*route.offset))
    return words.say("direction", distance=distance, compass=words["compass"][compass], side=words["side"][side])


def write_turn_by_turn(route: RouteDescription, rng: PortableRandom, language: str = "en-US") -> str:
    """Give each turn of a route, and the distance to go after it.

    Args:
        route: The description of a route in any scene.
        rng: Chooses the phrases.
        language: One of `LANGUAGES`.
    """
    words, clauses, pending_turn = Phrasebook(PATH_PHRASES[language], rng), [], 0.0
    for leg in (leg for stage in route.stages for leg in stage.legs):
        size, side = IN_THE_OPEN.classify(math.remainder(pending_turn + leg.first_turn, math.tau))
        turn = [words.say(f"{size} turn", side=words[side][0])] if size else []
        way = "up" if leg.rise > _NOTABLE_RISE else "down" if leg.rise < -_NOTABLE_RISE else "straight"
        clauses.append(words["and"][0].join([*turn, words.say(way, distance=_distance(words, leg.length))]))
        pending_turn = leg.last_turn
    text = words.say("route", clauses=words["then"][0].join(clauses))
    return text[0].upper() + text[1:]


def write_object_goal(route: RouteDescription, rng: PortableRandom, language: str = "en-US") -> str:
    """Name the object at which a route ends, and say nothing of the way."""
    if not (names := route.stages[-1].destination_names):
        raise SettingError("This kind of instruction needs a goal that has an object_category")
    return Phrasebook(PATH_PHRASES[language], rng).say("object", name=object_name(names[0], language))


def write_room_by_room(route: RouteDescription, rng: PortableRandom) -> str:
    """Give an English sentence for each room: the turn on entering, the furniture passed, and the way out."""
    words, sentences = Phrasebook(ROOM_PHRASES, rng), list[str]()
    for stage in route.stages:
        arrival = words.say("stop" if stage is route.stages[-1] else "visit", item=rng.choice(stage.destination_names))
        for index, leg in enumerate(stage.legs):
            rest = stage.legs[index + 1 :]
            if leg.place != STAIRS:
                clauses = _way_through(words, leg, rng)
                if index == 0 and rest and rest[0].place != STAIRS and not AMONG_ROOMS.classify(leg.last_turn)[0]:
                    clauses.append(words.say("leave", room=leg.place))
                clauses += _way_on(words, leg, rest) if rest else [arrival]
            elif index == 0:
                clauses = [_stairs(words, stage.legs)]
            else:  # The sentence of the room before has told of these stairs.
                continue
            sentences.append(_sentence(words, clauses, is_first=not sentences))
    return " ".join(sentences)


def can_tell_length(leg: Leg) -> bool:
    """Return whether `write_room_by_room` gives the length of `leg`, if it passes no landmark."""
    return _LONG_LEG <= leg.length < len(COUNTS) - 1


def _distance(words: Phrasebook, metres: float) -> str:
    halves = max(0.5, round(metres * 2) / 2)
    return words["distance"][halves != 1].format(halves)


def _turn(words: Phrasebook, angle: float) -> list[str]:
    size, side = AMONG_ROOMS.classify(angle)
    return [words.say(f"{size} turn", side=side)] if size else []


def _way_through(words: Phrasebook, leg: Leg, rng: PortableRandom) -> list[str]:
    clauses = _turn(words, leg.first_turn)
    if leg.landmarks:
        landmark = rng.choice(leg.landmarks)
        clauses.append(words.say("pass", item=landmark.name, side=landmark.side))
    elif can_tell_length(leg):
        clauses.append(words.say("cover", count=COUNTS[round(leg.length)]))
    return clauses or [words.say("straight")] * (leg.length >= 1 and leg.may_be_called_straight)


def _way_on(words: Phrasebook, leg: Leg, rest: Sequence[Leg]) -> list[str]:
    size, side = AMONG_ROOMS.classify(leg.last_turn)
    if rest[0].place != STAIRS and size == "full":
        return [words.say("turn into", side=side, room=rest[0].place)]
    onward = _stairs(words, rest) if rest[0].place == STAIRS else words.say("enter", room=rest[0].place)
    return [*_turn(words, leg.last_turn), onward]


def _stairs(words: Phrasebook, legs: Sequence[Leg]) -> str:
    flight, room = legs[:2]
    return f"{words.say('up' if flight.rise > 0 else 'down')} {words.say('onto', room=room.place)}"


def _sentence(words: Phrasebook, clauses: list[str], is_first: bool) -> str:
    text = words.say("joint").join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    opening = "" if is_first or "then" in text else words.say("opening")
    return f"{opening}{text}.".capitalize().replace("into the landing", "onto the landing")
