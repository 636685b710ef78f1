"""The facts that an instruction can state about a route. They say nothing of how the scene is stored."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from navarena_gym.sampling.plan_view import Direction, direction_of, turn_angle

STAIRS = "stairs"
_STRAIGHT_ENOUGH = 0.4  # The metres that a path may stray from a straight leg.


class Landmark(NamedTuple):
    """Something that a route passes: a `name` that fits nothing else near it, and the `side` that it is on."""

    name: str
    side: str


@dataclass(frozen=True)
class Leg:
    """A part of a route that is told in one go: a straight stretch, or the way through one room.

    Turns are in radians, and positive to the left.

    Args:
        length: The distance that it covers, in metres.
        rise: The height that it gains, in metres.
        first_turn: The turn at its start, toward its end.
        last_turn: The turn at its end, into the doorway or onto the stairs that come next.
        place: The kind of room that it lies in, `STAIRS`, or None in a scene that has no rooms.
        landmarks: What it passes. One thing may be listed under several names.
        steps: The indices of the forward steps that it covers, in a stage that was walked.
        may_be_called_straight: Whether "go straight" will do, if it has no turn to tell at its start.
    """

    length: float
    rise: float
    first_turn: float
    last_turn: float = 0.0
    place: str | None = None
    landmarks: tuple[Landmark, ...] = ()
    steps: range = range(0)
    may_be_called_straight: bool = True


class Stage(NamedTuple):
    """The `legs` that lead to one stop, and the `destination_names` for what stands there, if anything does."""

    legs: list[Leg]
    destination_names: list[str]


@dataclass(frozen=True)
class RouteDescription:
    """A route as its instruction sees it.

    Args:
        stages: The ways to each of its stops in turn. The last stop is the goal.
        facing: The direction in which the agent faces at the start.
        offset: Where the goal is from the start, in metres along x and z.
    """

    stages: list[Stage]
    facing: Direction
    offset: Direction


def describe_path(path: np.ndarray, yaw: float, destination: str | None = None) -> RouteDescription:
    """Describe a path in any scene as a few straight legs.

    Args:
        path: Its corners, as an `(N, 3)` array with Y up.
        yaw: The agent's heading at the start, in radians.
        destination: The category of the object at its end, if there is one.
    """
    facing, legs = direction_of(yaw), []
    for x, rise, z in np.diff(path[_main_corners(path, 0, len(path) - 1)], axis=0).tolist():
        legs.append(Leg(math.hypot(x, z), rise, turn_angle(facing, (x, z))))
        facing = x, z
    return RouteDescription([Stage(legs, [destination] if destination else [])], direction_of(yaw), offset_of(path))


def offset_of(points: np.ndarray) -> Direction:
    """Return how far the last of the `(N, 3)` `points` is from the first, along x and z."""
    return float(points[-1, 0] - points[0, 0]), float(points[-1, 2] - points[0, 2])


class TurnScale(NamedTuple):
    """The angles, in degrees, from which a turn is mentioned at all, is a full turn, and is a turn back."""

    slight: float
    full: float
    around: float

    def classify(self, angle: float) -> tuple[str | None, str]:
        """Return the size of a turn of `angle` radians (None, `slight`, `full` or `around`), and its side."""
        sizes = [size for size, least in self._asdict().items() if abs(angle) >= math.radians(least)]
        return sizes[-1] if sizes else None, "left" if angle > 0 else "right"


# Among rooms, walls and doorways guide the walker, so only the clear turns are told.
IN_THE_OPEN, AMONG_ROOMS = TurnScale(20, 55, 150), TurnScale(35, 35, 140)


def _main_corners(path: np.ndarray, first: int, last: int) -> list[int]:
    """Simplify a stretch of a path by Douglas and Peucker's method, and return the indices that are kept."""
    chord, offsets = path[last] - path[first], path[first : last + 1] - path[first]
    shares = (offsets @ chord / (chord @ chord + 1e-12)).clip(0, 1)
    deviations = np.linalg.norm(offsets - shares[:, None] * chord, axis=1)
    if deviations.max() < _STRAIGHT_ENOUGH:
        return [first, last]
    middle = first + int(deviations.argmax())
    return _main_corners(path, first, middle)[:-1] + _main_corners(path, middle, last)
