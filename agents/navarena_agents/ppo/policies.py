"""Builds a checkpoint's policy from its weights and the plain text of its settings."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common import torch_layers
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import get_device
from stable_baselines3.common.vec_env import VecTransposeImage

from navarena_agents.ppo.checkpoint import Checkpoint
from navarena_agents.ppo.features import NavigationFeatures
from navarena_gym.core.errors import FileFormatError, SettingError

_ACTIVATIONS = [getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__]
_KNOWN_CLASSES = {str(known): known for known in (NavigationFeatures, torch_layers.CombinedExtractor, *_ACTIVATIONS)}
_TRUST = "If you trust whoever made it, pass --trust-checkpoint, which unpickles it and so runs any code in it"


def algorithm_and_policy(recurrent: bool) -> tuple[Any, str]:
    return (RecurrentPPO, "MultiInputLstmPolicy") if recurrent else (PPO, "MultiInputPolicy")


def load_policy(
    checkpoint: Checkpoint, observations: spaces.Dict, actions: spaces.Space[Any], device: str, trusted: bool
) -> ActorCriticPolicy:
    """The observations may have more keys than the policy takes."""
    offered = {key: _channels_first(space) for key, space in observations.items()}
    _require_fit(checkpoint, offered, actions)
    weights = checkpoint.tensors("policy")
    algorithm, name = algorithm_and_policy(any(key.startswith("lstm_actor") for key in weights))
    if trusted:
        return algorithm.load(checkpoint.path, device=device).policy
    # An extractor lays out its features in the order of the keys, so that order is the checkpoint's.
    taken = spaces.Dict([(key, offered[key]) for key in checkpoint.shapes])
    settings = {"use_sde": bool(checkpoint.stored.get("use_sde")), **_policy_settings(checkpoint)}
    try:
        policy = algorithm.policy_aliases[name](taken, actions, lambda _: 0.0, **settings)
        policy.load_state_dict(weights)
    except (TypeError, RuntimeError, ValueError) as error:
        raise FileFormatError(
            checkpoint.path, f"it is not one of PPO's usual policies ({error!s:.200}). {_TRUST}"
        ) from error
    return policy.to(get_device(device))


def _channels_first(space: Any) -> spaces.Box:
    return VecTransposeImage.transpose_space(space) if is_image_space(space) else space


def _require_fit(checkpoint: Checkpoint, offered: dict[str, spaces.Box], actions: spaces.Space[Any]) -> None:
    shapes = {key: space.shape for key, space in offered.items()}
    action_text = f"Discrete({actions.n})" if isinstance(actions, spaces.Discrete) else f"Box{actions.shape}"
    if not checkpoint.shapes or not checkpoint.shapes.items() <= shapes.items() or checkpoint.actions != action_text:
        raise SettingError(
            f"{checkpoint.path} does not fit this environment.\n"
            f"  The checkpoint:  {checkpoint.shapes or 'an observation that is no Dict'}, {checkpoint.actions}\n"
            f"  The environment: {shapes}, {action_text}"
        )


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
