"""Makes an agent from the name that the user typed."""

import importlib.util
import inspect
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.agents.adapters import AdaptedAgent, adapt
from navarena_gym.benchmark.agents.agent import AgentConfig
from navarena_gym.benchmark.agents.habitat_agent import HABITAT_MODULES, HabitatAgent, is_habitat_agent
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import AGENTS, import_reference, split_reference

_IN_HABITAT = "habitat@"  # For a file that fails here on some other import than Habitat's.


def find_agent_class(name: str | type) -> Any:
    """Return the class of a registered or a user's agent, or None if it can be imported only under Habitat's Python."""
    if not isinstance(name, str):
        return name
    if name.startswith(_IN_HABITAT):
        return None
    try:
        return import_reference(name, "agent class", _is_agent_class) if ":" in name else AGENTS.get(name)
    except (ModuleNotFoundError, SettingError) as error:
        if (getattr(error, "name", None) or getattr(error.__cause__, "name", None)) not in HABITAT_MODULES:
            raise
        return None


def find_agent_file(name: str) -> Path | None:
    """Return the file that `name`, which is `module:Class` or `file.py:Class`, is in, without running it."""
    source = split_reference(name.removeprefix(_IN_HABITAT))[0]
    if source.endswith(".py"):
        return Path(source).expanduser()
    package, *inner = source.split(".")
    if not (spec := importlib.util.find_spec(package)):
        return None
    files = [Path(folder, *inner).with_suffix(".py") for folder in spec.submodule_search_locations or () if inner]
    return next((file for file in [*files, Path(spec.origin or "")] if file.is_file()), None)


def make_agent(name: str | type, agent_class: Any, config: AgentConfig) -> AdaptedAgent:
    """Make an instance of what `find_agent_class` gave for `name`. This is the one place that asks an agent's shape."""
    return adapt(_in_our_shape(name, agent_class, config))


def _in_our_shape(name: str | type, agent_class: Any, config: AgentConfig) -> Any:
    if agent_class is None:
        return HabitatAgent(str(name).removeprefix(_IN_HABITAT), config)
    if is_habitat_agent(agent_class):
        return HabitatAgent(f"{agent_class.__module__}:{agent_class.__name__}", config)
    if hasattr(agent_class, "adapted"):  # An agent of another shape brings its own adapter.
        return agent_class.adapted(config)
    try:
        inspect.signature(agent_class).bind(config)
    except TypeError:
        raise SettingError(f"The agent {name} needs a constructor of the form __init__(self, config)") from None
    if not hasattr(agent_class, "reset_slot" if hasattr(agent_class, "act_batch") else "reset"):
        raise SettingError(
            f"The agent {name} needs reset(self, episode), or with act_batch reset_slot(self, slot, episode)"
        )
    return agent_class(config)


def _is_agent_class(value: Any) -> bool:
    return isinstance(value, type) and (hasattr(value, "act") or hasattr(value, "act_batch"))
