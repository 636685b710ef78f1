"""Builds a checkpoint's policy from its weights and the plain text of its settings."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common import torch_layers
from stable_baselines3.common.policies import ActorCriticPolicy

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.ppo.features import NavigationFeatures
from navarena_gym.core.errors import FileFormatError

_ACTIVATIONS = [getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__]
_KNOWN_CLASSES = {str(known): known for known in (NavigationFeatures, torch_layers.CombinedExtractor, *_ACTIVATIONS)}
_TRUST = "If you trust whoever made it, pass --trust-checkpoint, which unpickles it and so runs any code in it"


def algorithm_and_policy(recurrent: bool) -> tuple[Any, str]:
    """Return the algorithm's class and the name of its policy, with an LSTM if `recurrent` is true."""
    return (RecurrentPPO, "MultiInputLstmPolicy") if recurrent else (PPO, "MultiInputPolicy")


def load_policy(
    checkpoint: Checkpoint, inputs: spaces.Dict, actions: spaces.Space[Any], device: torch.device, trusted: bool
) -> ActorCriticPolicy:
    """Build a checkpoint's policy and load its weights.

    Args:
        checkpoint: The checkpoint.
        inputs: The space of the policy's inputs, with its keys in the checkpoint's order.
        actions: The action space.
        device: Where the policy runs.
        trusted: Whether to unpickle the checkpoint, which a policy with the user's own classes needs.

    Raises:
        FileFormatError: The checkpoint is damaged, or cannot be loaded without unpickling it.
    """
    weights = checkpoint.tensors("policy")
    algorithm, name = algorithm_and_policy(any(key.startswith("lstm_actor") for key in weights))
    if trusted:
        return algorithm.load(checkpoint.path, device=device).policy
    settings = {"use_sde": bool(checkpoint.stored.get("use_sde")), **_policy_settings(checkpoint)}
    try:
        policy = algorithm.policy_aliases[name](inputs, actions, lambda _: 0.0, **settings)
        policy.load_state_dict(weights)
    except (TypeError, RuntimeError, ValueError) as error:
        raise FileFormatError(
            checkpoint.path, f"it is not one of PPO's usual policies ({error!s:.200}). {_TRUST}"
        ) from error
    return policy.to(device)


def _policy_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Beside a pickled value Stable-Baselines3 writes its `str`, which is enough to recognise a well-known class."""
    settings = {}
    for key, value in checkpoint.stored.get("policy_kwargs", {}).items():
        if key.startswith((":", "optimizer_")):
            continue
        if isinstance(value, str) and value not in _KNOWN_CLASSES:
            raise FileFormatError(checkpoint.path, f"its {key} is {value}, which cannot be loaded safely. {_TRUST}")
        settings[key] = _KNOWN_CLASSES[value] if isinstance(value, str) else value
    return settings
