"""Moves in words, such as "turn left 30 degrees, then move forward 75 cm"."""

import itertools
import re

from navarena_agents.chat.journey import UnreadableError
from navarena_gym import Protocol

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_AMOUNT = r"(?:(?:by|for|about|another) )*(?P<{0}>\d*\.?\d+) ?(?P<{0}_unit>[a-z]+|°)?"
_MOVE = re.compile(
    r"(?P<negation>(?:\bnot|n't|\bnever|\bcannot) (?:\w+ ){0,2}?)?\b(?:"
    # A stop cannot be taken back, so "stop at the sofa" and "stop when ..." are plans and not moves.
    r"(?P<ending>subtask[ _]stop|stop)(?= ?(?:$|[^\w ]|(?:here|now|because|and|then)\b))"
    r"|turn (?P<around>around)"
    rf"|(?:(?P<verb>move|go|walk|step|turn|rotate|look) (?:{_AMOUNT.format('before')} )?(?:to (?:the |your )?)?)?"
    rf"(?P<way>forward|ahead|straight|left|right|(?:(?<=look )|look_)(?:up|down))s?\b"
    rf"(?: ahead| forward)?(?: {_AMOUNT.format('after')})?)"
)
_METRES_IN = {"cm": 0.01, "centimeter": 0.01, "centimetre": 0.01, "m": 1.0, "meter": 1.0, "metre": 1.0}
_DEGREES_IN = {"°": 1.0, "deg": 1.0, "degree": 1.0}
_COUNTS = ("step", "time")
_SEPARATOR = r"[,;.]|\bthen\b|\band\b"


def decision_in(answer: str) -> str:
    """Return the line of `answer` that decides, in lower case: what follows the last `Action:`, or else the last."""
    text = re.sub(r"[*`\"]", "", answer.rpartition("</think>")[2].partition("<think>")[0].lower())
    _, label, rest = text.replace("actions:", "action:").rpartition("action:")
    lines = [" ".join(line.split()) for line in rest.splitlines() if line.strip()] or [""]
    if lines[1:] and all(re.match(r"(?:-|\d+[.)]) ", line) for line in lines):
        return ", ".join(line.partition(" ")[2] for line in lines)
    return lines[0] if label else lines[-1]


def read_moves(decision: str, protocol: Protocol, allowed: list[str]) -> list[str]:
    """Return the names of the actions in `decision`, with amounts rounded to whole steps, or raise `UnreadableError`.

    >>> read_moves("turn left 30 degrees, then move forward 75 cm", Protocol(), ["left", "forward"])
    ['left', 'left', 'forward', 'forward', 'forward']
    """
    decision = re.sub(rf"\b({'|'.join(_NUMBER_WORDS)})\b", lambda word: str(_NUMBER_WORDS.index(word[0])), decision)
    actions: list[str] = []
    for move in _MOVE.finditer(decision[-2000:]):
        if move["negation"] or _is_prose(move):
            continue
        if move["ending"]:
            name, count = move["ending"].replace(" ", "_"), 1
        elif move["around"]:
            name, count = "left", round(180 / protocol.turn_angle)
        else:
            way = move["way"].removeprefix("look_")
            name = {"ahead": "forward", "straight": "forward", "up": "look_up", "down": "look_down"}.get(way, way)
            count = _count(name, move, protocol) if name in allowed else 1
        if name not in allowed:
            raise UnreadableError(f"There is no action {name} here.")
        actions += [name] * count
    if not actions:
        raise UnreadableError("It names no move.")
    return actions[: protocol.max_steps]


def _is_prose(move: re.Match[str]) -> bool:
    """There is no turn in "the door is on the left" or "go right up to it". A word alone between commas is a move."""
    if not move["way"] or move["verb"] in ("turn", "rotate"):
        return False
    before = re.split(_SEPARATOR, move.string[: move.start()])[-1].strip()
    runs_on = re.split(_SEPARATOR, move.string[move.end() :])[0].strip() and not move["after"]
    if move["verb"] == "look":
        return move["way"] in ("forward", "ahead", "straight")
    return bool(runs_on and move["way"] == "right" if move["verb"] else before or runs_on)


def _count(name: str, move: re.Match[str], protocol: Protocol) -> int:
    side = "before" if move["before"] else "after"
    if not move[side]:
        return 1
    amount, unit = float(move[side]), (move[f"{side}_unit"] or "").removesuffix("s")
    if name == "forward":
        sizes = {name: metres / protocol.step_size for name, metres in _METRES_IN.items()}
    else:
        angle = protocol.turn_angle if name in ("left", "right") else protocol.tilt_angle or 1
        sizes = {name: degrees / angle for name, degrees in (_DEGREES_IN | {"": 1.0}).items()}
    if (size := (sizes | dict.fromkeys(_COUNTS, 1.0)).get(unit)) is None:
        raise UnreadableError("Give a distance in cm or m, and a turn in degrees.")
    return max(int(min(amount * size, protocol.max_steps) + 0.5), 1) if amount else 0


def moves_in_words(actions: list[str], protocol: Protocol) -> list[str]:
    """Return a phrase for each run of equal `actions`, which `read_moves` reads back."""
    phrases = []
    for name, run in itertools.groupby(actions):
        count = len(list(run))
        if name == "forward":
            phrases.append(f"move forward {100 * count * protocol.step_size:g} cm")
        elif name in ("left", "right"):
            phrases.append(f"turn {name} {count * protocol.turn_angle:g} degrees")
        elif name.startswith("look"):
            phrases.append(f"{name.replace('_', ' ')} {count * (protocol.tilt_angle or 0):g} degrees")
        else:
            phrases += [name] * count
    return phrases
