"""Episodes as NavArena draws them: a pose to start at, and a pose or the places beside some objects to reach.

`navarena generate` writes these, and the `-Splat` ids run them. They are NavArena's dictionaries, which have Z up.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.polylines import lengths_along
from navarena_gym.core.poses import from_z_up, to_z_up, yaw_of_z_up
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.parquet.episodes import episode_fields
from navarena_gym.sampling.constraints import POINT_GOALS, Candidate
from navarena_gym.sampling.instructions import RouteDescription, describe_path, write_turn_by_turn
from navarena_gym.sampling.point_goals import scale_advice
from navarena_gym.sampling.site import Site, Walkable, rounded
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


def sample_pose(site: Walkable, rng: PortableRandom, grid: PoseGrid | None = None) -> Record:
    """Draw a `position` and a `rotation`.

    Args:
        site: Any scene.
        rng: The source of randomness.
        grid: The poses to draw from, or None for anywhere on the floor with any heading.
    """
    if grid is None:
        return pose_record(site.random_points(1, rng)[0], rng.uniform(-math.pi, math.pi))
    points, share_of_a_turn = grid.points(site), rng.integer(0, grid.headings - 1) / grid.headings
    return pose_record(points[rng.integer(0, len(points) - 1)], math.remainder(math.tau * share_of_a_turn, math.tau))


def pose_record(point: np.ndarray, heading: float) -> Record:
    """Return NavArena's `position` and `rotation` for a `point` with Y up, and a `heading` in radians from +X."""
    rotation = [0.0, 0.0, round(math.sin(heading / 2), 6), round(math.cos(heading / 2), 6)]
    return {"position": [value + 0.0 for value in rounded(to_z_up(point))], "rotation": rotation}


def goals_beside_objects(site: Walkable, categories: Collection[str]) -> dict[str, list[Record]]:
    """Find, for each labelled object, the pose in which the robot stands beside it and faces it.

    Args:
        site: A scene with labels.
        categories: The categories to keep. If it is empty, all are kept.

    Returns:
        The goals of each category, less the objects that cannot be reached.

    Raises:
        SettingError: No object of those categories can be reached.
    """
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


def sample_category(goals: dict[str, list[Record]], rng: PortableRandom) -> list[Record]:
    """Draw one category from `rng`, and return copies of its entries in the result of `goals_beside_objects`."""
    return [dict(goal) for goal in goals[rng.choice(sorted(goals))]]


def candidate_routes(
    site: Walkable, sample_start: Callable[[], Record], sample_goals: Callable[[], list[Record]], attempts: int
) -> Iterator[Candidate[tuple[Record, np.ndarray]]]:
    """Propose routes for `RouteConstraints.choose`.

    Args:
        site: Any scene.
        sample_start: Draws a start's pose.
        sample_goals: Draws some goals, of which any will do.
        attempts: How many times to draw.

    Yields:
        Routes whose details are an episode and the corners of its shortest path, with Y up. The episode has a
        `start_state`, and the `goals` that can be reached from it, nearest first.
    """
    for _ in range(attempts):
        start, goals = sample_start(), sample_goals()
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


def sample_splat_episode(task_type: str, site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw an episode of a `-Splat` id: one that `navarena generate` could make, without its timed trajectory.

    Args:
        task_type: `pointnav`, `imagenav`, `objectnav` or `vln`.
        site: Any scene. For `objectnav` it must have labels.
        rng: The source of randomness.

    Returns:
        The fields of an `Episode`.
    """

    def sample_goals() -> list[Record]:
        if task_type == "objectnav":
            return sample_category(_built_in_object_goals(site), rng)
        return [{"goal_type": "image" if task_type == "imagenav" else "position", **sample_pose(site, rng)}]

    candidates = candidate_routes(site, lambda: sample_pose(site, rng), sample_goals, USUAL_ATTEMPTS)
    episode, path = POINT_GOALS.choose(candidates, site, scale_advice(site)).details
    if task_type != "vln":
        return episode_fields(episode, None)
    instruction = {"instruction_text": write_turn_by_turn(describe_episode(episode, path), rng), "language": "en-US"}
    return episode_fields(episode | {"instructions": [instruction]}, to_z_up(path))


@functools.lru_cache(maxsize=128)
def _built_in_object_goals(site: Site) -> dict[str, list[Record]]:
    return goals_beside_objects(site, GOAL_CATEGORIES)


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
