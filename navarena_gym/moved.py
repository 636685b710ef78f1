"""Keeps the import paths of earlier releases working."""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each path that a released page or example showed, and where that module is now.
MOVED_MODULES = {
    "benchmark.entrant": "benchmark.agents.spec",
    "core.storage": "core.cache_folder",
    "rendering.cpu": "rendering.meshes.cpu",
    "rendering.prepare": "rendering.meshes.prepare",
    "replay": "benchmark.replay",
    "scenes.glb_writer": "scenes.meshes.glb_writer",
    "scenes.mesh": "scenes.meshes.mesh",
    "scenes.mesh_file": "scenes.meshes.mesh_file",
    "scenes.splat_files": "scenes.splats.files",
    "server.remote_agent": "server.policies.remote_agent",
}
_PACKAGE = "navarena_gym."


class _MovedModuleImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_moved = fullname.startswith(_PACKAGE) and fullname.removeprefix(_PACKAGE) in MOVED_MODULES
        return importlib.util.spec_from_loader(fullname, self) if is_moved else None

    def exec_module(self, module: ModuleType) -> None:
        # Python hands the importer whatever is in `sys.modules` afterwards, so both names give one module.
        new_name = _PACKAGE + MOVED_MODULES[module.__name__.removeprefix(_PACKAGE)]
        sys.modules[module.__name__] = importlib.import_module(new_name)


def redirect_moved_modules() -> None:
    """Make each old name of `MOVED_MODULES` import the module that has taken its place."""
    sys.meta_path.insert(0, _MovedModuleImporter())
