"""Baseline agents for NavArena Gym, and their checkpoints as Python objects."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from navarena_agents.policies.loading import load_policy
    from navarena_agents.policies.policy import Policy
    from navarena_agents.training.starting import train

__all__ = ["Policy", "load_policy", "train"]
_MODULES = {"Policy": "policies.policy", "load_policy": "policies.loading", "train": "training.starting"}


def __getattr__(name: str) -> Any:
    """They are imported late, since every command imports this package for the commands that it adds."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
