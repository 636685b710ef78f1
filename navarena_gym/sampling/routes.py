"""Episodes with an instruction: a walk through a generated house, and the words for it."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.poses import yaw_of
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.sampling.constraints import Candidate, RouteConstraints
from navarena_gym.sampling.instructions import RouteDescription, describe_walk, write_room_by_room
from navarena_gym.sampling.instructions.house_routes import WalkedStage, destination_names, place_at
from navarena_gym.sampling.oracle import Walk, walk_to
from navarena_gym.sampling.plan_view import distances_to
from navarena_gym.sampling.site import Site, random_rotation, rounded
from navarena_gym.sampling.view_points import view_points
from navarena_gym.scenes.houses.model import Item, Room

_ROUTES = RouteConstraints(7.0, 20.0, else_longest=True)
_SHORTEST_STAGE = 3.0
_LONGEST_DETOUR = 10.0
_BESIDE = 0.5
_TRIES = 40
_STEPS_BETWEEN_WAYPOINTS = 8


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
        """Draw one episode.

        Args:
            site: A generated house.
            rng: The source of randomness.

        Returns:
            The start, `goals`, `instruction`, `reference_path` and `ground_truth` of an `Episode`.
        """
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
    """Draw a route of 7 to 20 m to a piece of furniture in another room, and walk it.

    Args:
        site: A generated house.
        rng: The source of randomness.
        protocol: Whose steps and turns the walk takes.
        destinations: The furniture at which it may end.
        detour_share: The chance that it tries to visit one of the `unique_landmarks` on the way.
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
    points = view_points(site, landmark)
    points = points[distances_to(landmark.footprint, points) <= _BESIDE]
    for opening in site.house.openings:
        if len(opening.rooms) == 2 and landmark.room in opening.rooms:  # Or the walk could end before the doorway.
            points = points[distances_to(opening.footprint, points) >= _BESIDE]
    if not len(points) or place_at(site.house, start) is site.house.rooms[landmark.room]:
        return None
    path = site.shortest_path(start, points)
    return None if path is None else _Stop(landmark, path[-1], site.navmesh.geodesic_distance(start, path[-1]))
