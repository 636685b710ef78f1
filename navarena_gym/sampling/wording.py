"""Puts the legs of a walk into English."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.tokens import split_words
from navarena_gym.sampling.legs import Leg
from navarena_gym.scenes.houses.categories import FURNITURE
from navarena_gym.scenes.houses.model import House, Item, Room, Stairs

ROOM_KINDS = ("bathroom", "bedroom", "dining room", "hallway", "kitchen", "landing", "living room", "office")
COLOR_NAMES = {paint.word for category in FURNITURE.values() for paint in category.main if paint.word}

_PHRASES = {
    "turn": ("turn {side}", "go {side}", "head {side}", "take a {side}", "turn to your {side}"),
    "turn around": ("turn around", "turn back", "face the other way"),
    "straight": ("go straight", "walk forward", "keep straight", "head straight on"),
    "pass": (
        "walk past the {item}",
        "pass the {item} on your {side}",
        "go past the {item} on the {side}",
        "keep the {item} to your {side}",
        "continue past the {item}",
    ),
    "cover": ("walk about {count} metres", "go on for about {count} metres", "continue roughly {count} metres"),
    "leave": ("leave the {room}", "exit the {room}", "walk out of the {room}", "head out of the {room}"),
    "enter": ("enter the {room}", "go into the {room}", "walk into the {room}", "step into the {room}"),
    "turn into": (
        "turn {side} into the {room}",
        "enter the {room} on your {side}",
        "take the opening on the {side} into the {room}",
        "go {side} into the {room}",
    ),
    "up": ("go up the stairs", "climb the stairs", "take the stairs up", "head up the stairs"),
    "down": ("go down the stairs", "descend the stairs", "take the stairs down", "head down the stairs"),
    "onto": ("to the {room}",),
    "visit": ("walk up to the {item}", "go over to the {item}", "go as far as the {item}"),
    "stop": (
        "stop next to the {item}",
        "wait by the {item}",
        "stop when you reach the {item}",
        "walk up to the {item} and stop",
        "finish beside the {item}",
    ),
    "opening": ("", "", "", "then ", "next, ", "now ", "from there, "),
    "joint": (" and ", ", then ", ", and "),
}
_COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_LONG_LEG = 2.5


def vocabulary() -> tuple[str, ...]:
    """Every word that an instruction can have."""
    phrases = (re.sub(r"{\w+}", "", phrase) for choices in _PHRASES.values() for phrase in choices)
    words = split_words(" ".join([*phrases, *_COUNTS, *ROOM_KINDS, *FURNITURE, *COLOR_NAMES, "left right onto ."]))
    return ("<pad>", "<unk>", *sorted(set(words)))


def names_for(item: Item, rivals: Iterable[Item]) -> list[str]:
    """The ways to name an item that fit none of its rivals."""
    alike = [rival.color for rival in rivals if rival.category == item.category and rival is not item]
    with_color = [f"{item.color} {item.category}"] if item.color and item.color not in alike else []
    return with_color + [item.category] * (not alike)


def destination_names(house: House, item: Item) -> list[str]:
    """The names that, with the kind of its room, pick out one item of the whole house."""
    kind = house.rooms[item.room].kind
    return names_for(item, (rival for rival in house.furniture if house.rooms[rival.room].kind == kind))


class Narrator:
    def __init__(self, house: House, rng: PortableRandom) -> None:
        self._house, self._rng = house, rng

    def instruction(self, stages: Sequence[tuple[Sequence[Leg], Item]]) -> str:
        """Each stage is a walk to a landmark. There is a sentence for each leg."""
        sentences: list[str] = []
        for legs, landmark in stages:
            arrival = self._say(
                "stop" if legs is stages[-1][0] else "visit",
                item=self._rng.choice(destination_names(self._house, landmark)),
            )
            for leg, following in zip(legs, [*legs[1:], None]):
                if isinstance(leg.place, Room):
                    clauses = self._way_through(leg, leg.place, landmark)
                    if leg is legs[0] and following and isinstance(following.place, Room) and not leg.last_turn:
                        clauses.append(self._say("leave", room=leg.place.kind))
                    clauses += self._way_on(leg, legs[legs.index(leg) + 1 :]) if following else [arrival]
                    sentences.append(self._sentence(clauses, first=not sentences))
                elif leg is legs[0]:
                    sentences.append(self._sentence([self._stairs(leg, legs[1:])], first=not sentences))
        return " ".join(sentences)

    def _way_through(self, leg: Leg, room: Room, destination: Item) -> list[str]:
        clauses = [self._turn(leg.first_turn)] if leg.first_turn else []
        neighbours = [item for item in self._house.furniture if self._house.rooms[item.room] is room]
        landmarks = [
            (name, side) for item, side in leg.passed if item is not destination for name in names_for(item, neighbours)
        ]
        if landmarks:
            name, side = self._rng.choice(landmarks)
            clauses.append(self._say("pass", item=name, side=side))
        elif _LONG_LEG <= leg.length < len(_COUNTS) - 1:
            clauses.append(self._say("cover", count=_COUNTS[round(leg.length)]))
        return clauses or [self._say("straight")] * (leg.length >= 1)

    def _way_on(self, leg: Leg, rest: Sequence[Leg]) -> list[str]:
        place = rest[0].place
        if isinstance(place, Room) and leg.last_turn in ("left", "right"):
            return [self._say("turn into", side=leg.last_turn, room=place.kind)]
        onward = self._stairs(rest[0], rest[1:]) if isinstance(place, Stairs) else self._say("enter", room=place.kind)
        return [self._turn(leg.last_turn), onward] if leg.last_turn else [onward]

    def _stairs(self, leg: Leg, rest: Sequence[Leg]) -> str:
        assert isinstance(rest[0].place, Room)
        return f"{self._say('up' if leg.climbs else 'down')} {self._say('onto', room=rest[0].place.kind)}"

    def _turn(self, side: str) -> str:
        return self._say("turn around") if side == "around" else self._say("turn", side=side)

    def _sentence(self, clauses: list[str], first: bool) -> str:
        text = self._say("joint").join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
        opening = "" if first or "then" in text else self._say("opening")
        return f"{opening}{text}.".capitalize().replace("into the landing", "onto the landing")

    def _say(self, phrase: str, **blanks: Any) -> str:
        return self._rng.choice(_PHRASES[phrase]).format(**blanks)
