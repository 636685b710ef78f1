"""Which release of habitat-sim to follow.

The names of every release are always there. The release matters only where one name has two behaviours.
"""

import os
import re
import sys

from navarena_gym.core.settings import check_choice

VERSIONS = ("0.1.7", "0.2.4", "0.3.3")
VERSION_VARIABLE = "NAVARENA_HABITAT_VERSION"


def followed_version() -> str | None:
    """Return the release that was asked for, or else the nearest to the imported habitat-lab's, or else None."""
    if chosen := os.environ.get(VERSION_VARIABLE):
        check_choice(VERSION_VARIABLE, chosen, VERSIONS)
        return chosen
    lab_version = getattr(sys.modules.get("habitat"), "__version__", "")
    # PyPI's releases append a date to the last number, as in 0.2.420230405.
    if not (numbers := re.match(r"\d+\.\d+\.\d", lab_version)):
        return None
    return "0.1.7" if numbers[0] < "0.2.0" else "0.2.4" if numbers[0] < "0.2.5" else "0.3.3"
