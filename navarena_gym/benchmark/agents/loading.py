"""Makes an agent from what the user typed."""

import inspect
from typing import Any

from navarena_gym.benchmark.agents.habitat_agent import HABITAT_MODULES, HabitatAgent, is_habitat_agent
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import AGENTS, import_users_code
from navarena_gym.core.settings import check_choice

_IN_HABITAT = "habitat@"  # For a file that fails here on some other import than Habitat's.


def make_agent(name: str | type, config: Any) -> Any:
    """`name` is a class, a registered name, `module:Class` or `file.py:Class`."""
    if isinstance(name, str) and name.startswith(_IN_HABITAT):
        return HabitatAgent(name.removeprefix(_IN_HABITAT), config)
    try:
        agent_class = _find_class(name) if isinstance(name, str) else name
    except (ModuleNotFoundError, SettingError) as error:
        missing = getattr(error, "name", None) or getattr(error.__cause__, "name", None)
        if missing not in HABITAT_MODULES:
            raise
        return HabitatAgent(str(name), config)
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


def _find_class(name: str) -> Any:
    source, _, class_name = name.rpartition(":")
    if not source:
        return AGENTS.get(name)
    classes = {key: value for key, value in vars(import_users_code(source)).items() if isinstance(value, type)}
    agents = (key for key, value in classes.items() if hasattr(value, "act") or hasattr(value, "act_batch"))
    check_choice(f"agent class in {source}:", class_name, agents)
    return classes[class_name]
