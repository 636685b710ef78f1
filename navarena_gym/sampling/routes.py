"""Episodes with an instruction: a walk through a generated house, and the words for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.poses import yaw_of
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.sampling.constraints import Candidate, RouteConstraints
from navarena_gym.sampling.instructions import describe_walk, write_room_by_room
from navarena_gym.sampling.instructions.house_routes import WalkedStage, destination_names, place_at
from navarena_gym.sampling.oracle import walk_to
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
        landmarks = [item for item in site.house.furniture if destination_names(site.house, item)]
        route = _ROUTES.choose(_candidates(site, rng, landmarks), site, "The body cannot walk from room to room.")
        start, end = route.start, route.details
        stops = _with_detour(site, rng, landmarks, start, end) if rng.chance(self.detour_share) else [end]
        rotation = random_rotation(rng)
        locations, yaw, actions, stages = [np.array([start], np.float32)], yaw_of(rotation), [], []
        for stop in stops:
            position = locations[-1][-1]
            walk = walk_to(site.navmesh, self.protocol, position, yaw, stop.point, self.protocol.step_size)
            stages.append(WalkedStage(walk.positions, yaw, stop.landmark))
            locations.append(walk.positions[1:])
            actions += walk.actions
            yaw = walk.final_yaw
        walked = np.concatenate(locations)
        return {
            "start_position": start,
            "start_rotation": rotation,
            "goals": stops[-1].point[None],
            "instruction": write_room_by_room(describe_walk(site.house, stages), rng),
            "reference_path": np.array([*_waypoints(locations), stops[-1].point]),
            "ground_truth": GroundTruth(walked.astype(float), (*map(int, actions), int(Action.STOP))),
            "details": {"language": "en-US"},
        }


def _waypoints(stages: list[np.ndarray]) -> list[np.ndarray]:
    """Points about 2 m apart, among them the start and each landmark on the way, but not the end."""
    return [point for stage in stages for point in stage[::-_STEPS_BETWEEN_WAYPOINTS][::-1]][:-1]


def _candidates(site: Site, rng: PortableRandom, landmarks: list[Item]) -> Iterator[Candidate[_Stop]]:
    """Routes from a start in a room, and not on the stairs, to a landmark in another room."""
    for _ in range(_TRIES):
        start = rounded(site.random_points(1, rng)[0])
        if isinstance(place_at(site.house, start), Room) and (end := _stop(site, start, rng.choice(landmarks))):
            yield Candidate(start, None, end.distance, end)


def _with_detour(site: Site, rng: PortableRandom, landmarks: list[Item], start: Any, end: _Stop) -> list[_Stop]:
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
