"""Episodes with an instruction: a walk through a generated house, and the words for it."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.sampling.constraints import Candidate, RouteConstraints
from navarena_gym.sampling.instructions import RouteDescription, describe_walk, write_room_by_room
from navarena_gym.sampling.instructions.faithfulness import ruling_out, with_walked_turns
from navarena_gym.sampling.instructions.house_routes import WalkedStage, destination_names, place_at, shared_names
from navarena_gym.sampling.object_goals import view_points
from navarena_gym.sampling.oracle import Walk, walk_to
from navarena_gym.sampling.plan_view import distances_to, grid_between
from navarena_gym.sampling.site import Site, random_rotation, remembered, rounded
from navarena_gym.scenes.houses.model import Item, Room

_ROUTES = RouteConstraints(7.0, 20.0, else_longest=True)
_SHORTEST_STAGE = 3.0
_LONGEST_DETOUR = 10.0
_BESIDE = 0.5
_TRIES = 40
_STEPS_BETWEEN_WAYPOINTS = 8
GOAL_REACH = 1.0
# An agent succeeds within this distance of a goal point. The points are dense enough to leave no gap, and are kept
# this far inside the area's edge.
GOAL_TOLERANCE = 0.1
_GOAL_SPACING = 0.125
_SLACK = 1e-3
_TRIES_WITH_A_RIVAL, _TRIES_TO_DESCRIBE = 6, 50


@dataclass(frozen=True)
class _Stop:
    landmark: Item
    point: np.ndarray  # Where the shortest way first comes beside it.
    distance: float


@dataclass(frozen=True)
class RouteSampler:
    """Draws a route of 7 to 20 m to a piece of furniture in another room, with its instruction and the oracle's walk.

    Args:
        protocol: Whose steps and turns the stored walk takes.
        detour_share: The share of routes that try to visit another landmark on the way, and so are not shortest paths.
    """

    protocol: Protocol
    detour_share: float = 0.0

    def __call__(self, site: Site, rng: PortableRandom) -> dict[str, Any]:
        route = sample_route(site, rng, self.protocol, unique_landmarks(site), self.detour_share)
        return route.episode_fields(describe_walk(site.house, route.stages), rng)


class Route(NamedTuple):
    """The oracle's walk to a landmark, perhaps by way of another.

    Attributes:
        start: The point at which it begins.
        rotation: The heading there, as an xyzw quaternion.
        stages: The way to each landmark in turn.
        walks: The actions of each stage.
        end: The point beside the last landmark that it heads for.
    """

    start: tuple[float, ...]
    rotation: tuple[float, ...]
    stages: list[WalkedStage]
    walks: list[Walk]
    end: np.ndarray

    def episode_fields(self, description: RouteDescription, rng: PortableRandom) -> dict[str, Any]:
        """Return the fields of an `Episode` whose goal is `end`, with `description` put into words by `rng`."""
        locations = [np.array([self.start], np.float32), *(walk.positions[1:] for walk in self.walks)]
        actions = [*(action for walk in self.walks for action in walk.actions), Action.STOP]
        return {
            "start_position": self.start,
            "start_rotation": self.rotation,
            "goals": self.end[None],
            "instruction": write_room_by_room(description, rng),
            "reference_path": np.array([*_waypoints(locations), self.end]),
            "ground_truth": GroundTruth(np.concatenate(locations).astype(float), tuple(map(int, actions))),
            "details": {"language": "en-US"},
        }


def sample_route(
    site: Site, rng: PortableRandom, protocol: Protocol, destinations: Sequence[Item], detour_share: float
) -> Route:
    """Draw a route of 7 to 20 m to one of `destinations` in another room, and walk it under `protocol`.

    `detour_share` is the chance that it tries to visit one of the `unique_landmarks` on the way.
    """
    chosen = _ROUTES.choose(_candidates(site, rng, destinations), site, "The body cannot walk from room to room.")
    start, end = chosen.start, chosen.details
    stops = _with_detour(site, rng, unique_landmarks(site), start, end) if rng.chance(detour_share) else [end]
    rotation = random_rotation(rng)
    position, yaw, stages, walks = np.array(start, np.float32), yaw_of(rotation), [], []
    for stop in stops:
        walks.append(walk := walk_to(site.navmesh, protocol, position, yaw, stop.point, protocol.step_size))
        stages.append(WalkedStage(walk.positions, yaw, stop.landmark))
        position, yaw = walk.positions[-1], walk.final_yaw
    return Route(start, rotation, stages, walks, stops[-1].point)


@functools.lru_cache(maxsize=128)
def unique_landmarks(site: Site) -> tuple[Item, ...]:
    """Return the furniture of `site` that its name and the kind of its room pick out from the whole house."""
    return tuple(item for item in site.house.furniture if destination_names(site.house, item))


def _waypoints(stages: list[np.ndarray]) -> list[np.ndarray]:
    """Points about 2 m apart, among them the start and each landmark on the way, but not the end."""
    return [point for stage in stages for point in stage[::-_STEPS_BETWEEN_WAYPOINTS][::-1]][:-1]


def _candidates(site: Site, rng: PortableRandom, landmarks: Sequence[Item]) -> Iterator[Candidate[_Stop]]:
    """Routes from a start in a room, and not on the stairs, to a landmark in another room."""
    for _ in range(_TRIES):
        start = rounded(site.random_points(1, rng)[0])
        if isinstance(place_at(site.house, start), Room) and (end := _stop(site, start, rng.choice(landmarks))):
            yield Candidate(start, None, end.distance, end)


def _with_detour(site: Site, rng: PortableRandom, landmarks: Sequence[Item], start: Any, end: _Stop) -> list[_Stop]:
    for landmark in rng.shuffled(landmarks):
        if (via := _stop(site, start, landmark)) and (onward := _stop(site, via.point, end.landmark)):
            extra = via.distance + onward.distance - end.distance
            if min(via.distance, onward.distance, extra) >= _SHORTEST_STAGE and extra <= _LONGEST_DETOUR:
                return [via, onward]
    return [end]


def _stop(site: Site, start: Any, landmark: Item) -> _Stop | None:
    """None if the landmark is in the start's own room, or cannot be walked up to."""
    points = _floor_beside(site, landmark)
    if not len(points) or place_at(site.house, start) is site.house.rooms[landmark.room]:
        return None
    path = site.shortest_path(start, points)
    return None if path is None else _Stop(landmark, path[-1], site.navmesh.geodesic_distance(start, path[-1]))


@remembered
def _floor_beside(site: Site, landmark: Item) -> np.ndarray:
    points = view_points(site, landmark)
    points = points[distances_to(landmark.footprint, points) <= _BESIDE]
    for opening in site.house.openings:
        if len(opening.rooms) == 2 and landmark.room in opening.rooms:  # Or the walk could end before the doorway.
            points = points[distances_to(opening.footprint, points) >= _BESIDE]
    return points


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
        wants_rival = rng.chance(self.rival_share) and bool(_landmarks_with_rivals(site))
        for attempt in range(_TRIES_TO_DESCRIBE):
            has_rival = wants_rival and attempt < _TRIES_WITH_A_RIVAL
            destinations = _landmarks_with_rivals(site) if has_rival else unique_landmarks(site)
            route = sample_route(site, rng, self.protocol, destinations, self.detour_share)
            if description := self._describe(site, rng, route, has_rival):
                goals = floor_around(site, route.stages[-1].destination)
                if site.navmesh.geodesic_distance(route.walks[-1].positions[-1], goals) < GOAL_TOLERANCE:
                    return route.episode_fields(description, rng) | {"goals": goals.copy()}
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


@remembered
def floor_around(site: Site, item: Item) -> np.ndarray:
    """Return goal points for the floor that is within `GOAL_REACH` of an item and in its room.

    The floor within `GOAL_TOLERANCE` of them is that area, less some slivers at its edge.
    """
    room, reach = site.house.rooms[item.room], GOAL_REACH - GOAL_TOLERANCE
    inside, around = room.area.grown(-GOAL_TOLERANCE), item.footprint.grown(reach + _GOAL_SPACING)
    grid = grid_between(np.maximum(around[:2], room.area[:2]), np.minimum(around[2:], room.area[2:]), _GOAL_SPACING)
    grid = np.insert(grid, 1, room.floor_height, axis=1)
    gaps = distances_to(item.footprint, grid)
    grid, gaps = grid[gaps < reach + _GOAL_SPACING], gaps[gaps < reach + _GOAL_SPACING]
    # Points just outside the area, or just off the floor, are moved onto its edge. A grid alone would leave gaps there.
    nearest = grid[:, ::2].clip(item.footprint[:2], item.footprint[2:])
    pulled_in = nearest + (grid[:, ::2] - nearest) * (reach / np.maximum(gaps, reach))[:, None]
    grid[:, ::2] = pulled_in.clip(inside[:2], inside[2:])
    points = site.on_floor(grid, sideways=_GOAL_SPACING, vertically=0.45)
    points = points[(distances_to(item.footprint, points) < reach + _SLACK) & (distances_to(inside, points) < _SLACK)]
    return np.unique(points.round(4), axis=0)


@functools.lru_cache(maxsize=128)
def _landmarks_with_rivals(site: Site) -> tuple[Item, ...]:
    return tuple(item for item in site.house.furniture if shared_names(site.house, item))
