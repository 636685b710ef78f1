"""Checks on the values that users set, and settings that are declared once.

A setting is a field of a frozen dataclass: its annotation is its type and its check, and the string below it is its
description. The class calls `check_settings`, and the manual's tables are made from the same fields.
"""

import contextlib
import dataclasses
import difflib
import functools
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError

Check = Callable[[str, Any], object]  # Takes a setting's name and its value, and raises a `SettingError`.


def number_from_environment(variable: str, default: float, unit: str) -> float:
    """Return the environment `variable` as a number of `unit`, or `default` if it is not set."""
    setting = os.environ.get(variable) or default
    with contextlib.suppress(ValueError):
        if 0 <= float(setting) < 1e9:
            return float(setting)
    raise SettingError(f"{variable} must be a number of {unit}, not {setting!r}")


def bytes_from_environment(variable: str, default_gigabytes: float) -> int:
    """Return the environment `variable`, or else `default_gigabytes`, turned from gigabytes into bytes."""
    return int(number_from_environment(variable, default_gigabytes, "gigabytes") * 1e9)


def describe_choices(given: object, choices: Iterable[str]) -> str:
    """Return the end of a message about the unknown name `given`: the nearest of `choices`, and the whole list."""
    names = list(choices)
    by_lower_case = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(str(given).lower(), by_lower_case, n=1)
    suggestion = f"Did you mean {by_lower_case[nearest[0]]!r}? " if nearest else ""
    return f"{suggestion}Choose from: {', '.join(names) or '(none)'}."


def check_choice(what: str, given: object, choices: Iterable[str]) -> None:
    """Raise a `SettingError` about an unknown `what` unless `given` is one of `choices`."""
    names = list(choices)
    if not isinstance(given, str) or given not in names:
        raise SettingError(f"Unknown {what} {given!r}. {describe_choices(given, names)}")


def check_number(name: str, value: object, *, above: float = 0, below: float = math.inf) -> None:
    """Raise a `SettingError` about `name` unless `value` lies strictly between `above` and `below`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not above < float(value) < below:
        limit = f" and below {below:g}" if below < math.inf else ""
        raise SettingError(f"{name} must be a number above {above:g}{limit}, not {value!r}")


def check_file_name(name: str, value: object) -> None:
    """Raise a `SettingError` about `name` unless `value` can be part of a file's name."""
    if not isinstance(value, str) or not value.strip(". ") or set(value) & set("/\\:\0"):
        raise SettingError(f"{name} becomes part of a file's name, and so cannot be {value!r}")


def check_count(name: str, value: object, *, least: int = 1, most: float = math.inf) -> None:
    """Raise a `SettingError` about `name` unless `value` is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        limit = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise SettingError(f"{name} must be a whole number {limit}, not {value!r}")


def as_vector(name: str, value: Any, length: int) -> tuple[float, ...]:
    """Return `value` as `length` finite floats, or raise an error that calls it `name`."""
    with contextlib.suppress(TypeError, ValueError):
        vector = tuple(map(float, value))
        if len(vector) == length and all(map(math.isfinite, vector)):
            return vector
    raise SettingError(f"{name} must be {length} finite numbers, not {value!r:.80}")


def between(above: float, below: float) -> Check:
    """Return the check of a number that lies strictly between two others."""
    return functools.partial(check_number, above=above, below=below)


def up_to(most: float, least: int = 1) -> Check:
    """Return the check of a whole number from `least` to `most`."""
    return functools.partial(check_count, least=least, most=most)


def must_be(words: str, is_allowed: Callable[[Any], object]) -> Check:
    """Return a check whose message says what the value must be in `words`."""

    def check(name: str, value: Any) -> None:
        if not is_allowed(value):
            raise SettingError(f"{name} must be {words}, not {value!r:.80}")

    return check


class Setting(NamedTuple):
    """What a field's annotation says."""

    annotation: Any
    takes_none: bool
    checks: tuple[Check, ...]


@functools.cache
def settings_of(kind: type) -> Mapping[str, Setting]:
    """Return the settings that the dataclass `kind` declares. A `bool` or a `Literal` needs no check of its own."""
    settings = {}
    for field in dataclasses.fields(kind):
        is_union = typing.get_origin(field.type) in (typing.Union, types.UnionType)
        options = typing.get_args(field.type) if is_union else (field.type,)
        checks = options[0].__metadata__ if typing.get_origin(options[0]) is Annotated else ()
        if options[0] is bool:
            checks = (must_be("True or False", lambda value: isinstance(value, bool)),)
        elif typing.get_origin(options[0]) is Literal:
            checks = (functools.partial(check_choice, choices=typing.get_args(options[0])),)
        settings[field.name] = Setting(field.type, type(None) in options, checks)
    return settings


def check_settings(instance: Any, kind: type) -> None:
    """Check the settings of `kind` on an `instance` of it, and make their values plain, for hashing and for JSON."""
    for name, setting in settings_of(kind).items():
        object.__setattr__(instance, name, value := _plain(getattr(instance, name)))
        for check in () if value is None and setting.takes_none else setting.checks:
            check(name, value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value
