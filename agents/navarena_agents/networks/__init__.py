"""Recurrent networks that learn from pixels, and the classes that a user's own network extends."""

from navarena_gym.core.errors import import_extra

import_extra("torch", "ppo", "A network")

from navarena_agents.networks.network import Network, Output, Sequences  # noqa: E402

__all__ = ["Network", "Output", "Sequences"]
