"""Episodes with an instruction: a walk through a generated house, and the words for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.poses import yaw_of
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.sampling.legs import is_landmark, place_at, split_into_legs
from navarena_gym.sampling.oracle import walk_to
from navarena_gym.sampling.site import Site, as_stored, gaps_to, random_rotation
from navarena_gym.sampling.wording import Narrator, destination_names
from navarena_gym.scenes.houses.model import Item, Room

_SHORTEST, _LONGEST = 7.0, 20.0
_SHORTEST_STAGE = 3.0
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
    protocol: Protocol  # Whose steps the stored walk takes.
    detour_share: float = 0.0  # Of routes that visit another landmark on the way, and so are not shortest paths.

    def __call__(self, site: Site, rng: PortableRandom) -> dict[str, Any]:
        landmarks = [item for item in site.house.furniture if is_landmark(item) and destination_names(site.house, item)]
        start, end = _sample_ends(site, rng, landmarks)
        stops = _with_detour(site, rng, landmarks, start, end) if rng.chance(self.detour_share) else [end]
        rotation = random_rotation(rng)
        locations, yaw, actions, stages = [np.array([start], np.float32)], yaw_of(rotation), [], []
        for stop in stops:
            position = locations[-1][-1]
            walk = walk_to(site.navmesh, self.protocol, position, yaw, stop.point, self.protocol.step_size)
            stages.append((split_into_legs(site.house, walk.positions, yaw), stop.landmark))
            locations.append(walk.positions[1:])
            actions += walk.actions
            yaw = walk.final_yaw
        walked = np.concatenate(locations)
        return {
            "start_position": start,
            "start_rotation": rotation,
            "goals": stops[-1].point[None],
            "instruction": Narrator(site.house, rng).instruction(stages),
            "reference_path": np.array([*_waypoints(locations), stops[-1].point]),
            "ground_truth": GroundTruth(walked.astype(float), (*map(int, actions), int(Action.STOP))),
            "details": {"language": "en-US"},
        }


def _waypoints(stages: list[np.ndarray]) -> list[np.ndarray]:
    """Points about 2 m apart, among them the start and each landmark on the way, but not the end."""
    return [point for stage in stages for point in stage[::-_STEPS_BETWEEN_WAYPOINTS][::-1]][:-1]


def _sample_ends(site: Site, rng: PortableRandom, landmarks: list[Item]) -> tuple[tuple[float, ...], _Stop]:
    """A start, and a landmark in another room. A small house may have no route long enough: then the longest tried."""
    tried = []
    for _ in range(_TRIES):
        start = as_stored(site.random_points(1, rng)[0])
        if isinstance(place_at(site.house, list(start)), Room) and (end := _stop(site, start, rng.choice(landmarks))):
            if _SHORTEST <= end.distance <= _LONGEST:
                return start, end
            tried.append((start, end))
    return max(tried, key=lambda ends: ends[1].distance)


def _with_detour(site: Site, rng: PortableRandom, landmarks: list[Item], start: Any, end: _Stop) -> list[_Stop]:
    for landmark in rng.shuffled(landmarks):
        if (via := _stop(site, start, landmark)) and (onward := _stop(site, via.point, end.landmark)):
            extra = via.distance + onward.distance - end.distance
            if min(via.distance, onward.distance, extra) >= _SHORTEST_STAGE and extra <= _LONGEST / 2:
                return [via, onward]
    return [end]


def _stop(site: Site, start: Any, landmark: Item) -> _Stop | None:
    """None if the landmark is in the start's own room, or cannot be walked up to."""
    points = site.view_points(landmark)
    points = points[gaps_to(landmark, points) <= _BESIDE]
    for opening in site.house.openings:
        if len(opening.rooms) == 2 and landmark.room in opening.rooms:  # Or the walk could end before the doorway.
            points = points[gaps_to(opening, points) >= _BESIDE]
    if not len(points) or place_at(site.house, list(start)) is site.house.rooms[landmark.room]:
        return None
    path = site.navmesh.path(start, points)
    return _Stop(landmark, path[-1], site.navmesh.geodesic_distance(start, path[-1])) if len(path) else None
