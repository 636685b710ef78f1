"""Episodes whose words can be trusted and cannot be ignored, and whose goal is the floor around a landmark."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.instructions import RouteDescription, describe_walk
from navarena_gym.sampling.instructions.house_routes import place_at, shared_names
from navarena_gym.sampling.instructions.rival_rooms import ruling_out
from navarena_gym.sampling.instructions.walked_turns import with_walked_turns
from navarena_gym.sampling.plan_view import distances_to, grid_between
from navarena_gym.sampling.routes import Route, sample_route, unique_landmarks
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.model import Item

GOAL_REACH = 1.0
# An agent succeeds within this distance of a goal point. The points are dense enough to leave no gap, and are kept
# this far inside the area's edge.
GOAL_TOLERANCE = 0.1
_SPACING = 0.125
_SLACK = 1e-3
_TRIES_WITH_A_RIVAL, _TRIES = 6, 50


@dataclass(frozen=True)
class FaithfulRouteSampler:
    """Draws routes as `RouteSampler` does, with three differences.

    The goal is the floor around the last landmark. Every turn in the words is one that the walk takes. And the last
    room and landmark often fit another place as well, so that only the way there tells which is meant.

    Args:
        protocol: Whose steps and turns the stored walk takes.
        detour_share: The share of routes that try to visit another landmark on the way.
        rival_share: The share of routes that try for a landmark which another room of the same kind also has. Many
            houses have no two rooms of a kind.
    """

    protocol: Protocol
    detour_share: float
    rival_share: float

    def __call__(self, site: Site, rng: PortableRandom) -> dict[str, Any]:
        """Draw one episode.

        Args:
            site: A generated house.
            rng: The source of randomness.

        Returns:
            The start, `goals`, `instruction`, `reference_path` and `ground_truth` of an `Episode`.

        Raises:
            SettingError: No route could be described.
        """
        wants_rival = rng.chance(self.rival_share) and bool(_landmarks_with_rivals(site))
        for attempt in range(_TRIES):
            has_rival = wants_rival and attempt < _TRIES_WITH_A_RIVAL
            destinations = _landmarks_with_rivals(site) if has_rival else unique_landmarks(site)
            route = sample_route(site, rng, self.protocol, destinations, self.detour_share)
            if description := self._describe(site, rng, route, has_rival):
                goals = floor_around(site, route.stages[-1].destination)
                if site.navmesh.geodesic_distance(route.walks[-1].positions[-1], goals) < GOAL_TOLERANCE:
                    return route.episode_fields(description, rng) | {"goals": goals}
        raise SettingError(f"No route in {site.name} could be put into words")

    def _describe(self, site: Site, rng: PortableRandom, route: Route, has_rival: bool) -> RouteDescription | None:
        """Return None if the route cannot be told truly, or cannot be told apart from the way to a rival."""
        house, turn_angle = site.house, math.radians(self.protocol.turn_angle)
        description = describe_walk(house, route.stages)
        stages = description.stages
        for index, (walked, walk) in enumerate(zip(route.stages, route.walks)):
            stage = with_walked_turns(stages[index], walk.actions, turn_angle)
            if not stage or place_at(house, walk.positions[-1].tolist()) is not house.rooms[walked.destination.room]:
                return None
            stages[index] = stage
        if has_rival:
            name, rooms = rng.choice(list(shared_names(house, route.stages[-1].destination).items()))
            if not (stage := ruling_out(house, stages[-1], route.stages[-1], [house.rooms[room] for room in rooms])):
                return None
            stages[-1] = stage._replace(destination_names=[name])
        return description


def floor_around(site: Site, item: Item) -> np.ndarray:
    """Return goal points for the floor that is within `GOAL_REACH` of an item and in its room.

    Args:
        site: A generated house.
        item: A piece of its furniture.

    Returns:
        An `(N, 3)` array. The floor within `GOAL_TOLERANCE` of these points is that area, less some slivers in its
        outermost `GOAL_TOLERANCE`.
    """
    room, reach = site.house.rooms[item.room], GOAL_REACH - GOAL_TOLERANCE
    inside, around = room.area.grown(-GOAL_TOLERANCE), item.footprint.grown(reach + _SPACING)
    grid = grid_between(np.maximum(around[:2], room.area[:2]), np.minimum(around[2:], room.area[2:]), _SPACING)
    grid = np.insert(grid, 1, room.floor_height, axis=1)
    gaps = distances_to(item.footprint, grid)
    grid, gaps = grid[gaps < reach + _SPACING], gaps[gaps < reach + _SPACING]
    # Points just outside the area, or just off the floor, are moved onto its edge. A grid alone would leave gaps there.
    nearest = grid[:, ::2].clip(item.footprint[:2], item.footprint[2:])
    pulled_in = nearest + (grid[:, ::2] - nearest) * (reach / np.maximum(gaps, reach))[:, None]
    grid[:, ::2] = pulled_in.clip(inside[:2], inside[2:])
    points = site.on_floor(grid, sideways=_SPACING, vertically=0.45)
    points = points[(distances_to(item.footprint, points) < reach + _SLACK) & (distances_to(inside, points) < _SLACK)]
    return np.unique(points.round(4), axis=0)


@functools.lru_cache(maxsize=128)
def _landmarks_with_rivals(site: Site) -> tuple[Item, ...]:
    return tuple(item for item in site.house.furniture if shared_names(site.house, item))
