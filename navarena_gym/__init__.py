"""Embodied navigation for Gymnasium. Importing this package registers the `NavArena/` ids."""

from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.envs.registration import register_environments
from navarena_gym.kernels.threads import get_num_threads, set_num_threads
from navarena_gym.moved import redirect_moved_modules

__version__ = "0.1.0"
__all__ = ["Action", "NavArenaError", "Protocol", "get_num_threads", "set_num_threads"]

redirect_moved_modules()
register_environments()
