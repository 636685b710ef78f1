"""Finds an agent's class from what the user typed."""

import importlib
import importlib.util
import inspect
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice

ENTRY_POINT_GROUP = "navarena.agents"


def agent_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


def make_agent(name: str, config: Any) -> Any:
    agent_class = _load_agent_class(name)
    try:
        inspect.signature(agent_class).bind(config)
    except TypeError:
        raise SettingError(f"The agent {name} needs a constructor of the form __init__(self, config)") from None
    if not hasattr(agent_class, "reset"):
        raise SettingError(f"The agent {name} needs a method reset(self, episode), or to subclass Agent")
    return agent_class(config)


def _load_agent_class(name: str) -> Any:
    """`name` is a registered name, `module:Class` or `file.py:Class`."""
    source, _, class_name = name.rpartition(":")
    if not source:
        check_choice("agent", name, agent_names())
        return entry_points(group=ENTRY_POINT_GROUP)[name].load()
    module = _import_file(Path(source).expanduser()) if source.endswith(".py") else _import_module(source)
    classes = [key for key, value in vars(module).items() if isinstance(value, type) and hasattr(value, "act")]
    check_choice(f"agent class in {source}:", class_name, classes)
    return getattr(module, class_name)


def _import_module(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise SettingError(f"{name!r} is not the name of a module. For a file, write file.py:Class")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise SettingError(
            f"The agent's module {name!r} cannot be imported: {error}. For a file, write file.py:Class"
        ) from error


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"navarena_user_agent_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise SettingError(f"There is no agent file at {path.absolute()}")
    # As for a script, the files beside it can be imported.
    sys.path.append(str(path.absolute().parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
