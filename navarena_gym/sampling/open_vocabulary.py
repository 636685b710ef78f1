"""Episodes in generated houses whose goals are named in free text: those of OVON and of GOAT."""

import math
from collections.abc import Mapping
from typing import Any

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import SUBGOAL_KINDS, Subgoal
from navarena_gym.sampling.object_goals import (
    items_of,
    object_fields,
    photograph,
    sample_search,
    sample_search_start,
    view_points,
)
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.categories import NO_OBSTACLES
from navarena_gym.scenes.houses.model import House, Item

CategoryNames = Mapping[str, str]  # What an episode calls each goal category.

SEEN = {
    name: name
    for name in (
        *("bathtub", "bed", "bench", "bookshelf", "chair", "coat stand", "desk", "dining table", "fireplace", "fridge"),
        *("kitchen island", "nightstand", "plant", "shower", "sideboard", "sofa", "stove", "table lamp", "television"),
        *("toilet", "wardrobe", "bottle", "bowl", "camera", "clock", "kettle", "laptop", "mug", "teddy bear", "vase"),
    )
}
# These stand in the training houses too, but no training episode asks for them.
UNSEEN = {
    name: name
    for name in (
        *("coffee table", "dresser", "filing cabinet", "floor lamp", "piano", "sink", "stool", "washbasin"),
        *("washing machine", "basket", "book", "candle", "hat", "radio", "saucepan", "toaster"),
    )
}
SYNONYMS = {
    "bathtub": "bath",
    "bookshelf": "bookcase",
    "chair": "seat",
    "fridge": "refrigerator",
    "laptop": "notebook computer",
    "mug": "cup",
    "nightstand": "bedside table",
    "plant": "potted greenery",
    "sideboard": "credenza",
    "sofa": "couch",
    "stove": "cooker",
    "teddy bear": "soft toy",
    "television": "tv",
    "toilet": "lavatory",
    "wardrobe": "closet",
}
_FEWEST_SUBGOALS, _MOST_SUBGOALS = 5, 10


def sample_named_goal(names: CategoryNames, site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw a category and a start, as for ObjectNav."""
    fields = sample_search(site, rng, (items_of(site.house, category) for category in rng.shuffled([*names])))[1]
    return fields | {"object_category": names[fields["object_category"]]}


def sample_subgoals(names: CategoryNames, site: Site, rng: PortableRandom) -> dict[str, Any]:
    """Draw five to ten goals, each given as a category, a description or an image, and a start.

    No category comes twice in a row, unless the house has no other.
    """
    found = {
        category: items
        for category in names
        if (items := [item for item in items_of(site.house, category) if len(view_points(site, item))])
    }
    subgoals, category = [], None
    for _ in range(rng.integer(_FEWEST_SUBGOALS, _MOST_SUBGOALS)):
        category = rng.choice([other for other in found if other != category] or [*found])
        subgoals.append(_subgoal(site, rng, found[category], names[category]))
    goals = subgoals[0].goals
    return {"subgoals": tuple(subgoals), "goals": goals, **sample_search_start(site, rng, goals)[1]}


def _subgoal(site: Site, rng: PortableRandom, items: list[Item], name: str) -> Subgoal:
    kind, item = rng.choice(SUBGOAL_KINDS), rng.choice(items)
    descriptions = [_description(site.house, other, name) for other in items]
    description = descriptions[items.index(item)]
    if kind == "description" and descriptions.count(description) > 1:
        kind = "object"  # No words of ours tell it from another.
    fields = object_fields(site, items if kind == "object" else [item])
    objects = fields["goal_objects"]
    view = photograph(site, rng, item, objects[0].position) if kind == "image" else None
    return Subgoal(kind, name, objects, fields["goals"], description if kind == "description" else None, view)


def _description(house: House, item: Item, name: str) -> str:
    neighbours = [
        other
        for other in house.furniture
        if other.room == item.room and other.category != item.category and other.category not in NO_OBSTACLES
    ]
    words = f"the {item.color} {name}" if item.color else f"the {name}"
    if neighbours:
        nearest = min(neighbours, key=lambda other: round(math.dist(other.footprint.centre, item.footprint.centre), 4))
        is_under = nearest.footprint.overlaps(item.footprint) and abs(nearest.top - item.bottom) < 0.05
        words += f" {'on' if is_under else 'near'} the {nearest.category}"
    return f"{words} in the {house.rooms[item.room].kind}"
