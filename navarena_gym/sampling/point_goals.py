"""Episodes that end at a point: PointNav's and ImageNav's."""

import math
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.site import Site, as_stored, random_rotation

_SHORTEST, _LONGEST = 1.0, 30.0
# Most pairs of points in one room see each other, and teach nothing. Only this share of episodes may be like that.
_STRAIGHT_SHARE, _DETOUR = 0.1, 1.1
# As in Habitat. The goal is given in plan view, so one on another storey could not be told from the point below it.
_SAME_STOREY = 0.5
_ROUNDS, _STARTS_A_ROUND = 25, 4


def sample_point_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Falls back to a straight route in a scene that has nothing to walk round."""
    may_be_straight, fallback = rng.chance(_STRAIGHT_SHARE), None
    for _ in range(_ROUNDS):
        points = site.random_points(1 + _STARTS_A_ROUND, rng)
        goal = points[:1]
        for start, distance in zip(points[1:], site.navmesh.geodesic_distance(points[1:], goal)):
            if _SHORTEST <= distance <= _LONGEST and abs(start[1] - goal[0, 1]) <= _SAME_STOREY:
                if may_be_straight or distance >= _DETOUR * math.dist(start, goal[0]):
                    return _fields(start, goal, rng)
                fallback = fallback or (start, goal)
    if fallback is None:
        raise SettingError(
            f"No route of {_SHORTEST:g} to {_LONGEST:g} m was found on the {site.navmesh.area:,.1f} square metres "
            f"of floor of the navmesh {site.navmesh.name}. Is `scale`, in metres to one unit of the file, right?"
        )
    return _fields(*fallback, rng)


def _fields(start: np.ndarray, goals: np.ndarray, rng: PortableRandom) -> dict[str, Any]:
    return {"start_position": as_stored(start), "start_rotation": random_rotation(rng), "goals": goals}
