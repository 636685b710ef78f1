"""The import hook that supplies `habitat_sim`, and that patches other modules as they are imported."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_SUPPLIED_PACKAGES = ("habitat_sim", "magnum", "_magnum", "corrade")
_patches = importlib.import_module("navarena_patches")


def install() -> None:
    """Put the hook in place, once, and patch the modules that are already imported."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder())
    for name, patch in _patches.AFTER_IMPORT.items():
        if sys.modules.get(name):
            patch(sys.modules[name])


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] in _SUPPLIED_PACKAGES:
            return importlib.import_module("navarena_gym.dropin.loading").find_spec(name)
        if name not in _patches.AFTER_IMPORT and name not in _patches.DURING_IMPORT:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later_finders)), None)
        if spec and spec.loader:
            spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _PatchingLoader:
    """Wraps a module's own loader, and hands the module back to that loader before it runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        module.__loader__ = module.__spec__.loader = self._loader
        if name in _patches.DURING_IMPORT:
            with _patches.DURING_IMPORT[name]():
                self._loader.exec_module(module)
        else:
            self._loader.exec_module(module)
            _patches.AFTER_IMPORT[name](module)
