"""The one way in which starts and goals are chosen: a sampler proposes routes, and the first that fits is taken."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from navarena_gym.core.errors import SettingError
from navarena_gym.sampling.site import Walkable

Details = TypeVar("Details")
# As in Habitat. A point goal is given in plan view, so one on another storey could not be told from the point below it.
SAME_STOREY = 0.5


@dataclass(frozen=True)
class Candidate(Generic[Details]):
    """A route that a sampler proposes.

    Args:
        start: The point at which it begins.
        goal: The point that the agent is sent to, or None if it is sent to an object.
        distance: The geodesic distance to the goal, in metres.
        details: Whatever else the sampler needs to finish the episode, if this route is chosen.
    """

    start: Any
    goal: Any
    distance: float
    details: Details = None  # type: ignore[assignment]


@dataclass(frozen=True)
class RouteConstraints:
    """What a route must be like. Lengths are in metres.

    Args:
        min_distance: The least geodesic distance.
        max_distance: The greatest geodesic distance.
        max_height_difference: How far above or below the start a point goal may be.
        preferred_detour: The least ratio of the geodesic to the straight distance to a point goal. It is given up in a
            scene that has nothing to walk round.
        else_longest: Whether to take the longest route if none fits, as in a small house, rather than fail.
    """

    min_distance: float = 0.0
    max_distance: float = math.inf
    max_height_difference: float = math.inf
    preferred_detour: float = 0.0
    else_longest: bool = False

    def choose(self, candidates: Iterable[Candidate[Details]], site: Walkable, advice: str = "") -> Candidate[Details]:
        """Return the first candidate that fits. Those after it are never asked for, and so never drawn.

        Args:
            candidates: A finite series of routes, usually from a generator.
            site: Where they lie.
            advice: What to tell the user if none fits.

        Raises:
            SettingError: None fits.
        """
        too_straight, rejected = [], []
        for candidate in candidates:
            if not self._allows(candidate):
                rejected.append(candidate)
            elif candidate.goal is None or candidate.distance >= self.preferred_detour * math.dist(
                candidate.start, candidate.goal
            ):
                return candidate
            else:
                too_straight.append(candidate)
        if too_straight:
            return too_straight[0]
        if rejected and self.else_longest:
            return max(rejected, key=lambda candidate: candidate.distance)
        length = "" if self.else_longest else f" of {self.min_distance:g} to {self.max_distance:g} m"
        raise SettingError(f"No route{length} was found in {site.name}. {advice}".strip())

    def _allows(self, candidate: Candidate[Details]) -> bool:
        rise = 0 if candidate.goal is None else candidate.goal[1] - candidate.start[1]
        return self.min_distance <= candidate.distance <= self.max_distance and abs(rise) <= self.max_height_difference


POINT_GOALS = RouteConstraints(1.0, 30.0, SAME_STOREY)
