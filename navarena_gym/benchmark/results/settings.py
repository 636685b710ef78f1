"""A run's settings as `results.json` stores them: writing them down, reading older ones, and comparing two."""

import functools
import hashlib
import inspect
import os
import re
from collections.abc import Iterable, Mapping
from types import CodeType
from typing import Any

from navarena_gym.benchmark.results.secrets import mask_secrets
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol

CODE_HASHES = {"agent_sha256": "the agent", "extensions_sha256": "the task or an import", "metrics_sha256": "a metric"}
NO_HASH_WARNING = (
    "Part of this run was stored by an earlier release, which kept no hash of the agent. "
    "Nothing shows that every episode had the same agent."
)
# These may differ between the parts of one run: on another machine, or after an upgrade.
_INCIDENTAL = (
    "shard_as_given",
    *("versions", "dataset_files", "navmeshes", "release", "episodes_sha256"),
    *("imports", "warnings", "protocol_overrides"),
)
_FREE_TEXT = ("agent_args", "env_args", "ckpt_path", "warnings")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def qualified_name(thing: Any) -> str:
    """Return `module:name` for `thing`, a class or a function. A string is taken to be a name already."""
    if isinstance(thing, str):
        return thing
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{getattr(named, '__module__', None)}:{named.__qualname__}"


def describe_setting(value: Any) -> Any:
    """Return `value` as plain JSON values that are the same in every process.

    A function becomes its name and a hash of its code, since its `str` holds an address.
    """
    if isinstance(value, Protocol):
        return value.name  # Its values are stored as the run's `settings`.
    if isinstance(value, functools.partial):
        return describe_setting({"function": value.func, "args": value.args, "keywords": value.keywords})
    if inspect.isfunction(value) or inspect.ismethod(value):
        return f"{qualified_name(value)} (code {_bytecode_digest(value.__code__)[:12]})"
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if isinstance(value, Mapping):
        return {str(key): describe_setting(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe_setting, value))
    if isinstance(value, set | frozenset):
        return sorted(map(describe_setting, value), key=str)
    if isinstance(value, str | int | float | None):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else _ADDRESS.sub("", str(value))


def _bytecode_digest(code: CodeType) -> str:
    constants = [
        _bytecode_digest(one) if isinstance(one, CodeType) else describe_setting(one) for one in code.co_consts
    ]
    return hashlib.sha256(code.co_code + ascii([code.co_names, constants]).encode()).hexdigest()


def upgraded_run(run: dict[str, Any]) -> dict[str, Any]:
    """Return a stored `run` as this release would have written it.

    A protocol setting that is newer than the run gets its default, which is always the earlier behaviour.
    """
    defaults = describe_setting({name: getattr(Protocol(), name) for name in PROTOCOL_SETTINGS})
    run = run | {"settings": defaults | run["settings"]}
    if str(run.get("env_args", {}).get("protocol")).startswith("Protocol("):
        run["env_args"] = run["env_args"] | {"protocol": run["protocol"]}
    if run["settings"]["depth_noise"] and run.get("env_args", {}).get("redwood_table") is None:
        run["env_args"] = run.get("env_args", {}) | {"redwood_table": False}  # Release 0.1.0 ran without it.
    return masked_run(run)


def masked_run(run: dict[str, Any]) -> dict[str, Any]:
    """Return the description `run` without the secrets in the parts that the user or the agent wrote."""
    return run | mask_secrets({name: run[name] for name in _FREE_TEXT if name in run})


def protocol_of(name: str, settings: Mapping[str, Any]) -> Protocol:
    """Rebuild a protocol from stored or sent values, whatever the published protocol of that name now says.

    Args:
        name: The protocol's name.
        settings: Its values. Those that are missing take the defaults of `Protocol`.

    Raises:
        SettingError: If a setting is unknown to this release.
    """
    if unknown := sorted(settings.keys() - set(PROTOCOL_SETTINGS)):
        raise SettingError(f"The protocol settings {', '.join(unknown)} need a later NavArena Gym")
    return Protocol(name).override(settings)


def keeps_hashes(run: Mapping[str, Any]) -> bool:
    """Return whether `run` was stored by a release that hashes the agent's code."""
    return CODE_HASHES.keys() <= run.keys()


def differing_settings(
    first: Mapping[str, Any], second: Mapping[str, Any], ignored: Iterable[str] = ()
) -> dict[str, tuple[Any, Any]]:
    """Return both values of each setting that differs, by name. Nested ones are named with dots.

    Args:
        first: One run's settings.
        second: Another's.
        ignored: The names of settings to leave out.
    """
    differences: dict[str, Any] = {}
    for name in {*first, *second} - set(ignored):
        one, other = first.get(name), second.get(name)
        if isinstance(one, dict) and isinstance(other, dict):
            differences |= {f"{name}.{inner}": pair for inner, pair in differing_settings(one, other).items()}
        elif one != other:
            differences[name] = one, other
    return dict(sorted(differences.items()))


def require_same_run(first: Mapping[str, Any], second: Mapping[str, Any], refusal: str, *ignored: str) -> None:
    """Check that two descriptions are of parts of one run.

    Args:
        first: One description.
        second: The other.
        refusal: How the error's message begins.
        *ignored: The names of settings that may differ.

    Raises:
        SettingError: With each setting that differs.
    """
    differences = differing_settings(first, second, (*_INCIDENTAL, *ignored))
    if not (keeps_hashes(first) and keeps_hashes(second)):
        differences = {name: pair for name, pair in differences.items() if _was_comparable(name, pair)}
    if differences:
        lines = "".join(f"\n  {name}: {one!r}, not {other!r}" for name, (one, other) in differences.items())
        raise SettingError(f"{refusal}{lines}")


def _was_comparable(name: str, values: tuple[Any, Any]) -> bool:
    """Release 0.1.0 hashed neither code nor folders, listed no observations, and stored a function's address."""
    if name in (*CODE_HASHES, "ckpt_sha256", "observations"):
        return None not in values
    return None in values or not any(_ADDRESS.search(str(value)) for value in values)
