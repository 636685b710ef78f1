"""Episodes whose goal is a picture."""

import math
from typing import Any

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GoalView
from navarena_gym.sampling.object_goals import SHORTEST_SEARCH, object_fields, sample_search_start
from navarena_gym.sampling.site import Site, as_stored, gaps_to
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.scenes.houses.model import Item

_EYE_HEIGHTS = (0.8, 1.4)
_FIELDS_OF_VIEW = (50, 100)
_ROOM_TO_SPARE = 1.4
_FARTHEST_SHARE = 0.9


def sample_instance_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """One piece of furniture, and a photograph of it."""
    searches = []
    for item in rng.shuffled(site.house.furniture):
        if item.category in GOAL_CATEGORIES and (goal := object_fields(site, [item])):
            distance, start = sample_search_start(site, rng, goal["goals"])
            searches.append((distance, item, goal | start))
            if distance >= SHORTEST_SEARCH:
                break
    _, item, fields = max(searches, key=lambda search: search[0])
    return fields | {"goal_view": _photograph(site, rng, item, fields["goal_objects"][0].position)}


def _photograph(site: Site, rng: PortableRandom, item: Item, centre: tuple[float, ...]) -> GoalView:
    """From one of the item's farthest view points, aimed at its centre, with a lens that about takes it in."""
    points = site.view_points(item)
    gaps = gaps_to(item, points)
    x, floor, z = rng.choice(points[gaps >= _FARTHEST_SHARE * gaps.max()].tolist())
    eye = as_stored((x, floor + rng.uniform(*_EYE_HEIGHTS), z))
    across, rise, along = (target - source for target, source in zip(centre, eye))
    min_x, min_z, max_x, max_z = item.footprint
    half_size = max(max_x - min_x, max_z - min_z, item.top - item.bottom) / 2
    hfov = 2 * math.degrees(math.atan2(_ROOM_TO_SPARE * half_size, math.dist(centre, eye)))
    yaw, tilt = as_stored((math.atan2(-across, -along), math.atan2(rise, math.hypot(across, along))))
    return GoalView(eye, yaw, tilt, float(min(max(round(hfov), _FIELDS_OF_VIEW[0]), _FIELDS_OF_VIEW[1])))
