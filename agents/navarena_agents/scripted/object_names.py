"""What is known of an object from its name alone."""

import re

from navarena_gym.scenes.houses.categories import FURNITURE, OBJECTS, goal_category

# What HM3D, Matterport3D, COCO and ADE20K call the categories of the generated houses.
_OTHER_NAMES = {
    "bathtub": ("bath", "tub"),
    "bookshelf": ("bookcase",),
    "chair": ("dining chair", "swivel chair"),
    "dresser": ("chest of drawers",),
    "fridge": ("refrigerator",),
    "mug": ("cup",),
    "plant": ("potted plant", "pottedplant", "houseplant", "house plant"),
    "sofa": ("couch",),
    "stove": ("oven",),
    "television": ("tv", "tv monitor", "tvmonitor", "television receiver"),
}
_USUAL_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in others}
_UNKNOWN_SIZE = 0.5


def usual_name(name: str) -> str:
    """Return the one name that all the spellings and synonyms of `name` share.

    >>> usual_name("tv_monitor") == usual_name("TV")
    True
    """
    plain = " ".join(re.split(r"[\s_-]+", name.partition(",")[0].strip().lower()))
    return goal_category(_USUAL_NAMES.get(plain, plain))


def usual_size(name: str) -> float:
    """Return the longest side, in metres, of a small object of the category `name`."""
    category = (FURNITURE | OBJECTS).get(usual_name(name))
    return max(category.sizes[0]) if category else _UNKNOWN_SIZE
