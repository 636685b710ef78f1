"""Checks on the values that users set."""

import contextlib
import difflib
import math
import numbers
import os
from collections.abc import Iterable
from typing import Any

from navarena_gym.core.errors import SettingError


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
