"""Episodes that end at a point: PointNav's and ImageNav's."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.constraints import POINT_GOALS, Candidate, RouteConstraints
from navarena_gym.sampling.site import Site, random_rotation, rounded

# Most pairs of points in one room see each other, and teach nothing. Only this share of episodes may be like that.
_STRAIGHT_SHARE = 0.1
_WITH_A_DETOUR = replace(POINT_GOALS, preferred_detour=1.1)
_GOALS_TRIED, _STARTS_PER_GOAL = 25, 4
_NEARBY, _NEARBY_STARTS = 15.0, 32


def sample_point_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw a start and a goal on one storey, 1 to 30 m apart, and mostly with something between them."""
    constraints = POINT_GOALS if rng.chance(_STRAIGHT_SHARE) else _WITH_A_DETOUR
    route = _route(site, rng, constraints)
    return {"start_position": rounded(route.start), "start_rotation": random_rotation(rng), "goals": route.goal[None]}


def scale_advice(site: Site) -> str:
    """Return the likely reason why `site` has no route of an ordinary length."""
    return (
        f"It has {site.floor.area:,.1f} square metres of floor. Is `scale`, in metres to one unit of the file, right?"
    )


def _route(site: Site, rng: PortableRandom, constraints: RouteConstraints) -> Candidate[None]:
    """On wide or rolling ground few pairs of points fit, so bad luck is followed by ever surer ways to find one."""
    with contextlib.suppress(SettingError):
        return constraints.choose(_candidates(site, rng), site)
    with contextlib.suppress(SettingError):
        return constraints.choose(_nearby_candidates(site, rng), site)
    candidates = itertools.chain(_nearby_candidates(site, rng), _farthest_candidates(site))
    return replace(POINT_GOALS, max_height_difference=math.inf).choose(candidates, site, scale_advice(site))


def _nearby_candidates(site: Site, rng: PortableRandom) -> Iterator[Candidate[None]]:
    for goal in site.random_points(_GOALS_TRIED, rng):
        offsets = (2 * rng.random((_NEARBY_STARTS, 3)) - 1) * (_NEARBY, 0, _NEARBY)
        starts = site.on_floor(goal + offsets, vertically=_NEARBY)
        for start, distance in zip(starts, site.navmesh.geodesic_distance(starts, goal)):
            yield Candidate(start, goal, distance)


def _farthest_candidates(site: Site) -> Iterator[Candidate[None]]:
    """They are the same for every episode, so a tiny floor fails at the first one or never."""
    points = site.random_points(200, PortableRandom())
    for goal in points[[points[:, 0].argmin(), points[:, 2].argmin()]]:
        distances = site.navmesh.geodesic_distance(points, goal)
        yield Candidate(points[distances.argmax()], goal, distances.max())


def _candidates(site: Site, rng: PortableRandom) -> Iterator[Candidate[None]]:
    for _ in range(_GOALS_TRIED):
        points = site.random_points(1 + _STARTS_PER_GOAL, rng)
        goal, starts = points[0], points[1:]
        for start, distance in zip(starts, site.navmesh.geodesic_distance(starts, goal)):
            yield Candidate(start, goal, distance)
