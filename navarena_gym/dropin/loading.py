"""Makes the modules of `habitat_sim`, `magnum` and `corrade`, for the import hook."""

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from navarena_gym.core.errors import import_extra
from navarena_gym.dropin.versions import (
    NEW_GEOMETRY,
    OLD_GEOMETRY,
    VERSIONS,
    followed_version,
    geometry_version,
    other_release,
)


@functools.cache
def _contents() -> dict[str, dict[str, Any]]:
    for dependency in ("attrs", "quaternion"):
        import_extra(dependency, "dropin", "NavArena Gym's habitat_sim")
    return importlib.import_module("navarena_gym.dropin.contents").module_contents()


def find_spec(name: str) -> ModuleSpec | None:
    """Return the spec of a supplied module, or None if there is no such module."""
    if "." in name and name not in _contents():
        return None
    return ModuleSpec(name, _Loader(), origin="NavArena Gym", is_package=True)  # type: ignore[arg-type]


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, contents = module.__name__, _contents()
        # Habitat's packages import their submodules, and code relies on that.
        for other in contents:
            if other.rpartition(".")[0] == name and other not in sys.modules:
                importlib.import_module(other)
        vars(module).update(contents[name], __file__=__file__, __getattr__=functools.partial(_missing_name, name))


def _missing_name(module: str, name: str) -> Any:
    if (module, name) == ("habitat_sim", "__version__"):
        return followed_version() or VERSIONS[-1]
    if name == "BBox" and module in ("habitat_sim.geo", "habitat_sim._ext.habitat_sim_bindings"):
        if geometry_version() == NEW_GEOMETRY:
            # `from ... import` would drop the message of an AttributeError.
            raise ImportError(other_release("BBox", "use magnum.Range3D", OLD_GEOMETRY))
        return importlib.import_module("navarena_gym.dropin.sim.geo").BBox
    raise AttributeError(f"NavArena Gym's {module}, which covers navigation, has no attribute {name!r}")
