"""A run's settings as `results.json` stores them: writing them down, and comparing two."""

import contextlib
import dis
import functools
import hashlib
import inspect
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any

import numpy as np

from navarena_gym.benchmark.results.secrets import mask_secrets, without_credentials
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.core.registry import is_users_module
from navarena_gym.core.settings import check_choice

CODE_HASHES = {"agent_sha256": "the agent", "extensions_sha256": "the task or an import", "metrics_sha256": "a metric"}
_UNRECORDED_WARNINGS = {
    "agent_sha256": "Part of this run was stored by an earlier release, which kept no hash of the agent. "
    "Nothing shows that every episode had the same agent.",
    "hidden_sha256": "Part of this run was stored by an earlier release, which kept no hash of masked settings or of "
    "the values inside functions. Nothing shows that those stayed the same.",
}
# These may differ between the parts of one run: on another machine, or after an upgrade.
_INCIDENTAL = (
    "shard_as_given",
    *("versions", "dataset_files", "navmeshes", "release", "episodes_sha256"),
    *("imports", "warnings", "protocol_overrides", "unrecorded"),
)
_FREE_TEXT = ("agent_args", "agent_details", "env_args", "ckpt_path", "warnings")
_HASH_ROUNDS = 100_000  # What is hashed may be a secret, so a guess at it should be slow to check.
_DEEPEST = 16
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


def hidden_digests(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return a hash of each of `settings` that the results cannot show in full, so that a change in it is still seen.

    That is one that is masked for its name, such as `prompt_key`, and the values inside a function or an object.
    """
    digests = {}
    for name, value in settings.items():
        key = name.rpartition(".")[2]
        whole = without_credentials(_in_full(value, 0, {}), key)
        if whole != mask_secrets({key: describe_setting(value)})[key]:
            text = json.dumps(whole, sort_keys=True).encode()
            digests[name] = hashlib.pbkdf2_hmac("sha256", text, name.encode(), _HASH_ROUNDS).hex()[:12]
    return digests


def _in_full(value: Any, depth: int, opened: dict[int, Any]) -> Any:
    """As `describe_setting`, with what that leaves out. Functions and objects that have been `opened` are not again."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, functools.partial):
        value = {"function": value.func, "args": value.args, "keywords": value.keywords}
    if isinstance(value, Mapping):
        return {str(key): _in_full(value[key], depth + 1, opened) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return [_in_full(inner, depth + 1, opened) for inner in value]
    if len(opened) > 0 and hasattr(value, "ndim") and not isinstance(value, type):  # It may be a model's weights.
        array = value.detach().cpu().double().numpy() if hasattr(value, "detach") else np.asarray(value)
        return describe_setting(array) if array.dtype.hasobject else hashlib.sha256(array.tobytes()).hexdigest()
    if id(value) in opened or not (inside := _inside(value)):
        return describe_setting(value)
    opened[id(value)] = value
    return [describe_setting(value), _in_full(inside, depth + 1, opened)]


def _inside(value: Any) -> dict[str, Any]:
    """Return the values that decide what a user's function, class or object does, beyond its code."""
    if inspect.ismethod(value):
        return {"self": value.__self__} | _inside(value.__func__)
    if isinstance(value, type):  # An agent made by a factory. What it can change is its state, not a setting.
        methods = [one for one in vars(value).values() if inspect.isfunction(one)] * ("<locals>" in value.__qualname__)
        written = {name for method in methods for name in _names(method.__code__, "STORE_DEREF")}
        captured = {name: one for method in methods for name, one in _captured(method).items() if name not in written}
        return {name: one for name, one in captured.items() if isinstance(one, str | int | float | tuple)}
    if inspect.isfunction(value):
        inside = {"defaults": value.__defaults__, "keywords": value.__kwdefaults__}
        inside = {name: given for name, given in inside.items() if given} | _captured(value)
        if is_users_module(value.__module__):
            used = set(_names(value.__code__, "LOAD_GLOBAL")) & value.__globals__.keys()
            inside |= {name: value.__globals__[name] for name in used}
        for name in _names(value.__code__, "STORE_DEREF", "STORE_GLOBAL"):
            inside.pop(name, None)
        return {name: one for name, one in inside.items() if not inspect.ismodule(one) and one is not value}
    if hasattr(type(value), "state_dict"):
        return dict(value.state_dict())
    # A library's objects hold clocks, locks and connections, which differ from one process to the next.
    is_plain = is_users_module(type(value).__module__) or type(value).__name__ in ("Namespace", "SimpleNamespace")
    return dict(getattr(value, "__dict__", {})) if is_plain else {}


def _captured(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    captured = {}
    for name, cell in cells:
        with contextlib.suppress(ValueError):  # It has no value yet.
            captured[name] = cell.cell_contents
    return captured


def _names(code: CodeType, *operations: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner, *operations)


def masked_run(run: dict[str, Any]) -> dict[str, Any]:
    """Return the description `run` without the secrets in the parts that the user or the agent wrote."""
    return run | mask_secrets({name: run[name] for name in _FREE_TEXT if name in run})


def protocol_of(name: str, settings: Mapping[str, Any]) -> Protocol:
    """Rebuild a protocol from stored or sent values, whatever the published protocol of that name now says."""
    if unknown := sorted(settings.keys() - set(PROTOCOL_SETTINGS)):
        raise SettingError(f"The protocol settings {', '.join(unknown)} need a later NavArena Gym")
    return Protocol(name).override(settings)


def differing_settings(
    first: Mapping[str, Any], second: Mapping[str, Any], ignored: Iterable[str] = ()
) -> dict[str, tuple[Any, Any]]:
    """Return both values of each setting in which two runs differ. Nested ones are named with dots.

    What either run has not recorded is left out, and so is all below the names that are `ignored`.
    """
    left_out = [*ignored, *first.get("unrecorded", ()), *second.get("unrecorded", ()), "unrecorded"]
    differences: dict[str, Any] = {}
    for name, pair in _differences(first, second):
        shown = name.removeprefix("hidden_sha256.")
        if not any(_is_within(name, other) or _is_within(shown, other) for other in left_out):
            differences.setdefault(shown, pair if shown == name else tuple(f"hash {one}" for one in pair))
    return dict(sorted(differences.items()))


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[tuple[str, tuple[Any, Any]]]:
    for name in sorted({*first, *second}):
        one, other = first.get(name), second.get(name)
        if isinstance(one, dict) and isinstance(other, dict):
            yield from ((f"{name}.{inner}", pair) for inner, pair in _differences(one, other))
        elif one != other:
            yield name, (one, other)


def _is_within(name: str, other: str) -> bool:
    return f"{name}.".startswith(f"{other}.")


def require_same_run(
    first: Mapping[str, Any],
    second: Mapping[str, Any],
    refusal: str,
    ignored: Iterable[str] = (),
    may_differ: Sequence[str] = (),
) -> list[str]:
    """Check that two descriptions are of parts of one run, and return what its results must then say.

    Args:
        first: The description of the earlier part.
        second: That of the later.
        refusal: How the message of the `SettingError` begins.
        ignored: The names of settings that are not compared.
        may_differ: Arguments of the agent or the environment that the user has allowed to differ.
    """
    arguments = {f"{part}.{name}" for part in ("agent_args", "env_args") for name in first[part] | second[part]}
    spellings = {spelling: name for name in sorted(arguments)[::-1] for spelling in (name, name.partition(".")[2])}
    spellings["ckpt_path"] = "ckpt_path"
    for name in may_differ:
        check_choice("--may-differ", name, spellings)
    differences, warnings = differing_settings(first, second, (*_INCIDENTAL, *ignored)), []
    for name in list(differences):
        if any(_is_within(name, spellings[allowed]) for allowed in may_differ):
            warnings.append("{} was {!r} for some episodes, and {!r} for others.".format(name, *differences.pop(name)))
    if differences:
        lines = "".join(f"\n  {name}: {one!r}, not {other!r}" for name, (one, other) in differences.items())
        can_allow = [name for name in differences if name in spellings.values()]
        advice = (
            f"\nIf it cannot change a result, as with an address that has moved, pass --may-differ {can_allow[0]}."
            if len(can_allow) == len(differences)
            else ""
        )
        raise SettingError(f"{refusal}{lines}{advice}")
    unrecorded = {*first.get("unrecorded", ()), *second.get("unrecorded", ())}
    if not (first.get("hidden_sha256") or second.get("hidden_sha256")):
        unrecorded.discard("hidden_sha256")
    return warnings + [warning for name, warning in _UNRECORDED_WARNINGS.items() if name in unrecorded][:1]


def same_method(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Return whether two runs differ only in a seed: that of the run, or that with which the checkpoint was trained."""
    trained_alike = first.get("method") and first.get("method") == second.get("method")
    # A model that is no file has only its name to say which it is.
    seeds = ["seed", "ckpt_path", "ckpt_sha256"][: 3 if trained_alike else 2 if first["ckpt_sha256"] else 1]
    return not differing_settings(first, second, (*_INCIDENTAL, *seeds, "packs", "extra_metrics", "metrics_sha256"))
