"""Episodes as NavArena draws them: a pose to start at, and a pose or the places beside some objects to reach.

`navarena generate` writes these, and the `-Splat` ids run them. They are NavArena's dictionaries, which have Z up.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import from_z_up, lengths_along, to_z_up, yaw_of_z_up
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.constraints import POINT_GOALS, Candidate, RouteConstraints
from navarena_gym.sampling.instructions import RouteDescription, describe_path
from navarena_gym.sampling.site import Walkable, rounded
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES

Record = dict[str, Any]
USUAL_ATTEMPTS = 100
_REACH_FROM_BOX, _REACH_FROM_CENTRE = 1.0, 2.0


@dataclass(frozen=True)
class PoseGrid:
    """A finite set of poses: evenly spaced headings at the points of a grid.

    Args:
        spacing: The metres between the grid's points.
        headings: The number of headings at each point.
        most_points: The number of points to keep, or None for all.
        seed: Decides which points are kept.
    """

    spacing: float
    headings: int
    most_points: int | None = None
    seed: int = 0

    def points(self, site: Walkable) -> np.ndarray:
        """Return the grid's points in `site`, or raise `SettingError` if it has none."""
        points = site.grid_points(self.spacing)
        if not len(points):
            raise SettingError(f"The robot fits at no point of a {self.spacing:g} m grid: lower grid_spacing")
        return points[_shuffled_indices(len(points), self.seed)[: self.most_points]] if self.most_points else points


@dataclass(frozen=True)
class RecordSampler:
    """Draws NavArena's dictionaries. The defaults are those of the `-Splat` ids, and a generator's config sets others.

    Args:
        starts: The poses to start at, or None for anywhere on the floor with any heading.
        ends: The same for goals.
        constraints: Which routes are kept.
        attempts: How many starts and goals to try.
        categories: The objects that may be goals. If it is empty, all may.
    """

    starts: PoseGrid | None = None
    ends: PoseGrid | None = None
    constraints: RouteConstraints = POINT_GOALS
    attempts: int = USUAL_ATTEMPTS
    categories: tuple[str, ...] = tuple(GOAL_CATEGORIES)

    def position_goals(self, site: Walkable, rng: PortableRandom) -> list[Record]:
        """Draw one pose to reach."""
        return [{"goal_type": "position", **_sample_pose(site, rng, self.ends)}]

    def image_goals(self, site: Walkable, rng: PortableRandom) -> list[Record]:
        """Draw one pose from which an image is taken."""
        return [{"goal_type": "image", **_sample_pose(site, rng, self.ends)}]

    def object_goals(self, site: Walkable, rng: PortableRandom) -> list[Record]:
        """Draw a category, and return the poses in which the robot stands beside each of its objects, facing it."""
        goals = _goals_beside_objects(site, self.categories)  # type: ignore[arg-type]
        return [dict(goal) for goal in goals[rng.choice(sorted(goals))]]

    def route(
        self, site: Walkable, rng: PortableRandom, sample_goals: Callable[[], list[Record]], advice: str
    ) -> Candidate[tuple[Record, np.ndarray]]:
        """Draw starts and goals until a pair meets the constraints, or else raise `SettingError` with `advice`.

        The result's `details` are the episode, with its nearest goal first, and the corners of the way there with Y up.
        """
        attempts = ((_sample_pose(site, rng, self.starts), sample_goals()) for _ in range(self.attempts))
        return self.constraints.choose(_candidate_routes(site, attempts), site, advice)


def _sample_pose(site: Walkable, rng: PortableRandom, grid: PoseGrid | None) -> Record:
    if grid is None:
        return pose_record(site.random_points(1, rng)[0], rng.uniform(-math.pi, math.pi))
    points, share_of_a_turn = grid.points(site), rng.integer(0, grid.headings - 1) / grid.headings
    return pose_record(points[rng.integer(0, len(points) - 1)], math.remainder(math.tau * share_of_a_turn, math.tau))


def pose_record(point: np.ndarray, heading: float) -> Record:
    """Return NavArena's `position` and `rotation` for a `point` with Y up, and a `heading` in radians from +X."""
    rotation = [0.0, 0.0, round(math.sin(heading / 2), 6), round(math.cos(heading / 2), 6)]
    return {"position": [value + 0.0 for value in rounded(to_z_up(point))], "rotation": rotation}


@functools.lru_cache(maxsize=128)
def _goals_beside_objects(site: Walkable, categories: Collection[str]) -> dict[str, list[Record]]:
    goals: dict[str, list[Record]] = {}
    for label in site.labels:
        if (not categories or label["category"] in categories) and (goal := _goal_beside(site, label)):
            goals.setdefault(label["category"], []).append(goal)
    if not goals:
        present = ", ".join(sorted({label["category"] for label in site.labels}))
        kind = f" of {', '.join(categories)}" if categories else ""
        raise SettingError(
            f"{site.name} has no object{kind} that can be reached. "
            f"Its categories are {present or 'none: a forged scene needs a labels.json'}."
        )
    return goals


def _candidate_routes(
    site: Walkable, attempts: Iterable[tuple[Record, list[Record]]]
) -> Iterator[Candidate[tuple[Record, np.ndarray]]]:
    for start, goals in attempts:
        origin, reachable = from_z_up(start["position"]), []
        for goal in goals:
            if (path := site.shortest_path(origin, from_z_up(goal["position"]))) is not None:
                reachable.append((float(lengths_along(path.astype(float))[-1]), path.astype(float), goal))
        if reachable:
            reachable.sort(key=lambda way: way[0])
            distance, path, nearest = reachable[0]
            episode = {"start_state": start, "goals": [goal for _, _, goal in reachable]}
            point_goal = None if "object_category" in nearest else from_z_up(nearest["position"])
            yield Candidate(origin, point_goal, distance, (episode, path))


def describe_episode(episode: Any, path: np.ndarray) -> RouteDescription:
    """Describe the route of one of NavArena's dictionaries, `episode`, along the corners `path`, which have Y up."""
    category = (episode.get("goals") or [{}])[0].get("object_category")
    return describe_path(path, yaw_of_z_up(episode["start_state"]["rotation"]), category)


@functools.lru_cache(maxsize=8)
def _shuffled_indices(count: int, seed: int) -> list[int]:
    return PortableRandom(seed).shuffled(range(count))


def _goal_beside(site: Walkable, label: Record) -> Record | None:
    centre, box = label["position"], label.get("bounding_box")
    corners = np.sort(from_z_up([box["min"], box["max"]] if box else [centre, centre]), axis=0)
    if (point := site.standing_point(corners, _REACH_FROM_BOX if box else _REACH_FROM_CENTRE)) is None:
        return None
    east, north, _ = centre - to_z_up(point)
    named = {"object_category": label["category"], "object_id": label["instance_id"], "object_position": list(centre)}
    return {"goal_type": "object", **named, **pose_record(point, math.atan2(north, east))}
