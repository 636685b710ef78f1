"""The errors that bad input raises. Each is also the built-in error that a caller would expect."""

import importlib
from os import PathLike
from types import ModuleType

import gymnasium


class NavArenaError(Exception):
    """Base of every error whose message tells the user what to change."""


class SettingError(NavArenaError, ValueError):
    """An argument is unknown, out of range or at odds with another."""


class DataNotFoundError(NavArenaError, FileNotFoundError):
    """A data folder, split or scene is not where it should be."""


class FileFormatError(NavArenaError, ValueError):
    """A file is truncated, damaged or of another format."""

    def __init__(self, path: str | PathLike[str], problem: str) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}"


class UnknownEpisodeError(NavArenaError, ValueError):
    """No episode, or more than one, fits the request."""


class InvalidActionError(NavArenaError, ValueError):
    """An action lies outside the action space. The episode is as it was."""


class ResetNeededError(NavArenaError, gymnasium.error.ResetNeeded, RuntimeError):
    """The call needs an episode, or one that has not ended."""


class MissingExtraError(NavArenaError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f'{purpose} needs {module}: run pip install "navarena-gym[{extra}]"') from error
