"""Which release of habitat-sim to follow.

The release matters where one name has two behaviours or two types. Other names of every release are always there.
"""

import os
import re
import sys

from navarena_gym.core.settings import check_choice

VERSIONS = ("0.1.7", "0.2.4", "0.3.3")
VERSION_VARIABLE = "NAVARENA_HABITAT_VERSION"
OLD_GEOMETRY, NEW_GEOMETRY = "0.2.4", "0.3.3"  # Boxes are BBox and points are arrays; or Range3D and Vector3.


def followed_version(first_of_0_3_3: str = "0.2.5") -> str | None:
    """Return the release that was asked for, or else the nearest to the imported habitat-lab's, or else None.

    `first_of_0_3_3` is the first release that behaves as 0.3.3 does, in the matter at hand.
    """
    if chosen := os.environ.get(VERSION_VARIABLE):
        check_choice(VERSION_VARIABLE, chosen, VERSIONS)
        return chosen
    lab_version = getattr(sys.modules.get("habitat"), "__version__", "")
    # PyPI's releases append a date to the last number, as in 0.2.420230405.
    if not (numbers := re.match(r"\d+\.\d+\.\d", lab_version)):
        return None
    return "0.1.7" if numbers[0] < "0.2.0" else "0.2.4" if numbers[0] < first_of_0_3_3 else "0.3.3"


def geometry_version() -> str | None:
    """Return the release whose points and boxes to give. Those of 0.2.4 lasted until 0.3.2."""
    return followed_version(first_of_0_3_3=NEW_GEOMETRY)


def other_release(what: str, here: str, version: str) -> str:
    """Return the message for code that uses a name of another release than the one that is followed."""
    return (
        f"{what} belongs to habitat-sim {version}. For code that was written for that release, "
        f"use `navarena run --habitat-version {version}`. Otherwise {here}."
    )
