"""Turns the drop-in on, in this process or in one that is about to start.

Child processes inherit it through the environment: `PYTHONPATH` leads them to the `sitecustomize` in `startup/`.
"""

import importlib
import os
import sys
from pathlib import Path

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.dropin.versions import VERSION_VARIABLE, VERSIONS

_STARTUP_FOLDER = str(Path(__file__).parent / "startup")


def install(habitat_version: str | None = None) -> None:
    """Make `import habitat_sim` give the native simulator, here and in every Python that this process starts.

    It also applies the patches for old code that `navarena run` applies. Call it before importing `habitat`. Calling it
    again does no harm.

    Args:
        habitat_version: The release of habitat-sim to follow where releases differ: `"0.1.7"`, `"0.2.4"` or `"0.3.3"`.
            By default it is that of the habitat-lab in use.

    Raises:
        SettingError: The version is unknown, or Habitat was imported first.
    """
    changes = environment_changes(habitat_version)
    supplied = getattr(sys.modules.get("habitat_sim"), "is_navarena_dropin", False)
    for name in ("habitat_sim", "magnum", "habitat"):
        if sys.modules.get(name) and not supplied:
            raise SettingError(f"{name} is already imported. Restart Python, and call install() before importing it.")
    os.environ.update(changes)
    if _STARTUP_FOLDER not in sys.path:
        sys.path.append(_STARTUP_FOLDER)
    importlib.import_module("navarena_hooks").install()


def environment_changes(habitat_version: str | None = None) -> dict[str, str]:
    """Return the environment variables under which this Python starts with the drop-in on."""
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != _STARTUP_FOLDER]
    changes = {
        "PYTHONPATH": os.pathsep.join([_STARTUP_FOLDER, *(others if any(others) else [])]),
        "NAVARENA_DROPIN": os.path.realpath(sys.prefix),
    }
    if habitat_version is not None:
        check_choice("habitat_version", habitat_version, VERSIONS)
        changes[VERSION_VARIABLE] = habitat_version
    return changes
