"""Classes by name: registered by a decorator, or found through an entry point of an installed package."""

import importlib
import importlib.util
import sys
import warnings
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, TypeVar

from navarena_gym.core.errors import MissingExtraError, SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.core.settings import check_choice

Class = TypeVar("Class", bound=type)
OWN_PACKAGES = ("navarena_gym", "navarena_agents")
_USERS_SOURCES: dict[str, None] = {}


class Registry:
    """The classes of one kind, by name.

    Args:
        kind: What they are, such as `agent`. Packages declare theirs in the entry point group `navarena.{kind}s`.
    """

    def __init__(self, kind: str) -> None:
        self.kind, self.group = kind, f"navarena.{kind}s"
        self._classes: dict[str, type] = {}

    def add(self, name: str, registered: type) -> None:
        """Give the class `registered` a `name`. Running its definition again, as a notebook does, replaces it."""
        taken = self._classes.get(name, registered)
        if (taken.__module__, taken.__qualname__) != (registered.__module__, registered.__qualname__):
            raise SettingError(f"The {self.kind} name {name!r} is taken by {taken.__module__}.{taken.__qualname__}")
        self._classes[name] = registered

    def names(self) -> list[str]:
        """Return every name, without importing any plugin."""
        return sorted({*self._classes, *entry_points(group=self.group).names})

    def get(self, name: str) -> Any:
        """Return the class called `name`. A plugin is imported only now, so a broken one stops nothing else."""
        if name in self._classes:
            return self._classes[name]
        check_choice(self.kind, name, self.names())
        plugin = entry_points(group=self.group)[name]
        try:
            return plugin.load()
        except MissingExtraError:
            raise
        except Exception as error:
            raise SettingError(f"The {self.kind} plugin {name!r} ({plugin.value}) is broken: {error!r}") from error

    def working_names(self) -> list[str]:
        """Import every plugin, warn of those that fail, and return the names of the rest."""
        working = []
        for name in self.names():
            try:
                self.get(name)
                working.append(name)
            except (SettingError, MissingExtraError) as error:
                warnings.warn(str(error), stacklevel=2)
        return working


AGENTS, ENVS, EVALUATORS, METRICS, REPLAYERS = map(Registry, ("agent", "env", "evaluator", "metric", "replayer"))
FORMATS = Registry("format")


class Registered:
    """Gives a base class `register` and `init`."""

    registry: ClassVar[Registry]

    @classmethod
    def register(cls, name: str) -> Callable[[Class], Class]:
        """Return a class decorator that makes a subclass known as `name`."""

        def decorate(registered: Class) -> Class:
            cls.registry.add(name, registered)
            return registered

        return decorate

    @classmethod
    def init(cls, name: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Make an instance of the class that is known as `name`, from `arguments` and `keywords`."""
        return cls.registry.get(name)(*arguments, **keywords)


def split_reference(reference: str) -> tuple[str, str]:
    """Return the source and the name of `module:name` or `file.py:name`. A Windows path has a colon of its own."""
    source, _, name = reference.rpartition(":")
    if not (source and name.isidentifier()):
        raise SettingError(f"{reference!r} is not of the form module:Name or file.py:Name")
    return source, name


def import_reference(reference: str, kind: str, fits: type | Callable[[Any], bool]) -> Any:
    """Return the user's `module:name` or `file.py:name`. It must be a subclass of `fits`, or pass it as a test."""
    source, name = split_reference(reference)
    members = vars(import_users_code(source))
    if isinstance(fits, type):
        choices = [key for key, value in members.items() if isinstance(value, type) and issubclass(value, fits)]
        if name in members and name not in choices:
            raise SettingError(f"The {kind} {reference!r} is not a subclass of {fits.__name__}")
    else:
        choices = [key for key, value in members.items() if fits(value)]
    check_choice(f"{kind} in {source}:", name, choices)
    return members[name]


def is_installed(file: str | Path) -> bool:
    """Return whether `file` is part of an installed library."""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def is_users_module(name: str) -> bool:
    """Return whether the imported module `name` is neither Python's, nor a library's, nor this project's."""
    is_known = name.partition(".")[0] in (*OWN_PACKAGES, *sys.stdlib_module_names)
    return not is_known and not is_installed(getattr(sys.modules.get(name), "__file__", None) or "")


def users_sources() -> list[str]:
    """Return what `import_users_code` has been given, for a worker process to import too."""
    return list(_USERS_SOURCES)


def is_imported(source: str) -> bool:
    """Return whether `source`, a module's name or a `.py` file, has already been run in this process."""
    return (
        str(Path(source).expanduser().absolute()) in _USERS_SOURCES if source.endswith(".py") else source in sys.modules
    )


def import_users_code(source: str) -> ModuleType:
    """Import `source`, which is a module's name or a `.py` file. Either is run only once."""
    module = _import_file(Path(source).expanduser().absolute()) if source.endswith(".py") else _import_module(source)
    _USERS_SOURCES[str(module.__file__) if source.endswith(".py") else source] = None
    return module


def _import_module(source: str) -> ModuleType:
    if not all(part.isidentifier() for part in source.split(".")):
        raise SettingError(f"{source!r} is not the name of a module. A file's name ends in .py, as in file.py:Class")
    try:
        return importlib.import_module(source)
    except ModuleNotFoundError as error:
        raise SettingError(f"The module {source!r} cannot be imported: {error}. For a file, add .py") from error


def _import_file(path: Path) -> ModuleType:
    name = f"navarena_user_{path.stem}_{stable_seed(path):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not (path.is_file() and spec and spec.loader):
        raise SettingError(f"There is no file at {path}")
    if name not in sys.modules:
        sys.path.append(str(path.parent))  # As for a script, the files beside it can be imported.
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
