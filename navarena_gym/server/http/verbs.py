"""How a session's methods become the server's functions."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice

Method = TypeVar("Method", bound=Callable[..., Any])
STEP_PORTS = {"reward": "ANY", "terminated": "BOOL", "truncated": "BOOL", "info": "ANY"}
_INPUT_TYPES = {"action": "ACTION", "target": "POSE"}


def verb(**output_types: str) -> Callable[[Method], Method]:
    """Return a decorator that serves a method. Its keyword-only parameters are its config, and the others its inputs.

    Args:
        **output_types: The wire type of each output, by name.
    """

    def mark(method: Method) -> Method:
        vars(method)["output_types"] = output_types
        return method

    return mark


def verbs_of(session: object) -> dict[str, Any]:
    """Return the methods of `session` that are marked with `verb`, by name."""
    return {name: getattr(session, name) for name in verb_names(type(session))}  # type: ignore[arg-type]


@functools.cache
def verb_names(kind: type) -> list[str]:
    """Return the names of those methods of a `kind` of session."""
    return [name for name, _ in inspect.getmembers(kind, lambda member: hasattr(member, "output_types"))]


def describe(name: str, method: Any) -> dict[str, Any]:
    """Return the manifest's entry for `method`, which is served as `name`."""
    parameters = inspect.signature(method).parameters.values()
    ports = [one for one in parameters if one.kind != one.KEYWORD_ONLY]
    return {
        "name": name,
        "description": inspect.getdoc(method),
        "input_ports": [
            _port(one.name, _INPUT_TYPES.get(one.name, "ANY"), one.default is not one.empty) for one in ports
        ],
        "output_ports": [_port(port, wire_type, False) for port, wire_type in method.output_types.items()],
        "config_schema": {one.name: {"default": one.default} for one in parameters if one not in ports},
        "ui_config": {},
    }


def call(method: Any, request: Mapping[str, Any]) -> Any:
    """Call a verb, and return its outputs or a `Future` of them. A blank value keeps its default.

    Args:
        method: The verb.
        request: The request's body, with `inputs` and `config`. A body without `inputs` is taken as the inputs.
    """
    parts = [request.get("config"), request["inputs"]] if "inputs" in request else [request.get("config"), request]
    if not all(isinstance(part, Mapping | None) for part in parts):
        raise SettingError("inputs and config must be maps")
    given = {
        name: value
        for part in parts
        for name, value in (part or {}).items()
        if name not in ("trigger", "config") and value is not None and not (isinstance(value, str) and not value)
    }
    parameters = inspect.signature(method).parameters
    for name in given:
        check_choice(f"input of {method.__name__}:", name, parameters)
    if missing := [name for name, one in parameters.items() if one.default is one.empty and name not in given]:
        raise SettingError(f"{method.__name__} needs {' and '.join(missing)}")
    return method(**given)


def _port(name: str, wire_type: str, optional: bool) -> dict[str, Any]:
    return {"name": name, "wire_type": wire_type, "description": "", "optional": optional}
