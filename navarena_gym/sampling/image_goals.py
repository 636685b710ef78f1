"""Episodes whose goal is a picture."""

import math
from typing import Any

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import GoalView
from navarena_gym.sampling.object_goals import sample_search
from navarena_gym.sampling.plan_view import distances_to
from navarena_gym.sampling.site import Site, rounded
from navarena_gym.sampling.view_points import view_points
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.scenes.houses.model import Item

_EYE_HEIGHTS = (0.8, 1.4)
_FIELDS_OF_VIEW = (50, 100)
_ROOM_TO_SPARE = 1.4
_FARTHEST_SHARE = 0.9


def sample_instance_goal(site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw one piece of furniture, a start at least 3 m from it if the house allows, and a photograph of it.

    Args:
        site: A generated house.
        rng: The source of randomness.

    Returns:
        The fields of an `Episode`: those of `sample_object_goal`, and `goal_view`.
    """
    targets = ([item] for item in rng.shuffled(site.house.furniture) if item.category in GOAL_CATEGORIES)
    (item,), fields = sample_search(site, rng, targets)
    return fields | {"goal_view": photograph(site, rng, item, fields["goal_objects"][0].position)}


def photograph(site: Site, rng: PortableRandom, item: Item, centre: tuple[float, ...]) -> GoalView:
    """Draw a camera at one of an item's farthest view points, with a lens that about takes it in.

    Args:
        site: A generated house.
        rng: The source of randomness.
        item: The item.
        centre: The point to aim at.
    """
    points = view_points(site, item)
    distances = distances_to(item.footprint, points)
    x, floor, z = rng.choice(points[distances >= _FARTHEST_SHARE * distances.max()].tolist())
    eye = rounded((x, floor + rng.uniform(*_EYE_HEIGHTS), z))
    across, rise, along = (target - source for target, source in zip(centre, eye))
    min_x, min_z, max_x, max_z = item.footprint
    half_size = max(max_x - min_x, max_z - min_z, item.top - item.bottom) / 2
    hfov = 2 * math.degrees(math.atan2(_ROOM_TO_SPARE * half_size, math.dist(centre, eye)))
    yaw, tilt = rounded((math.atan2(-across, -along), math.atan2(rise, math.hypot(across, along))))
    return GoalView(eye, yaw, tilt, float(min(max(round(hfov), _FIELDS_OF_VIEW[0]), _FIELDS_OF_VIEW[1])))
