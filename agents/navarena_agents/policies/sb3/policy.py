"""Runs a policy of Stable-Baselines3, which is built from its weights and the plain text of its settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common import torch_layers
from stable_baselines3.common.policies import ActorCriticPolicy

from navarena_agents.networks.network import require_finite
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.policies.sb3.inputs import PolicyInputs, WrapperChain
from navarena_agents.policies.sb3.normalization import Normalizer
from navarena_agents.ppo.features import NavigationFeatures
from navarena_gym import Action
from navarena_gym.benchmark import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import FileFormatError

_ACTIVATIONS = [getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__]
_KNOWN_CLASSES = {str(known): known for known in (NavigationFeatures, torch_layers.CombinedExtractor, *_ACTIVATIONS)}
_TRUST = "If you trust whoever made it, pass --trust-checkpoint, which unpickles it and so runs any code in it"


class StableBaselinesPolicy:
    """A policy of Stable-Baselines3, behind the wrappers that it was trained under."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        environment: EnvironmentBrief,
        normalizers: Mapping[str, Normalizer],
        device: torch.device,
        trusted: bool,
    ) -> None:
        wrappers, actions = checkpoint.description.get("wrappers", []), environment.action_space
        self._chain = WrapperChain(wrappers, environment.protocol, 1, dict(environment.observation_space.spaces))
        self.inputs = PolicyInputs(checkpoint, self._chain.space, actions, normalizers)
        self._policy = _build_policy(checkpoint, self.inputs.space, actions, device, trusted)
        watch_for_divergence(self._policy)

    def reset(self, episode: EpisodeBrief) -> None:
        self._chain.begin(0, episode)
        self.inputs.reset()
        self._action: Any = np.array([Action.STOP])
        self._memory: Any = None

    def act(self, observation: dict[str, np.ndarray], deterministic: bool) -> Any:
        batch = self._chain.observe({key: value[None] for key, value in observation.items()}, self._action)
        self._action, self._memory = self._policy.predict(
            self.inputs.observe(batch), self._memory, deterministic=deterministic
        )
        return self._action[0]


def algorithm_and_policy(recurrent: bool) -> tuple[Any, str]:
    """Return the algorithm's class and the name of its policy, with an LSTM if `recurrent` is true."""
    return (RecurrentPPO, "MultiInputLstmPolicy") if recurrent else (PPO, "MultiInputPolicy")


def watch_for_divergence(policy: ActorCriticPolicy) -> None:
    """Have `policy` raise `DivergenceError` before it makes a distribution of numbers that are not finite."""

    def check(module: torch.nn.Module, inputs: Any, output: torch.Tensor) -> None:
        require_finite(output)
        if hasattr(policy, "log_std"):  # Continuous actions also have a spread, which can overflow or vanish.
            require_finite(policy.log_std.exp().log())

    policy.action_net.register_forward_hook(check)


def _build_policy(
    checkpoint: Checkpoint, inputs: spaces.Dict, actions: spaces.Space[Any], device: torch.device, trusted: bool
) -> ActorCriticPolicy:
    """Only a `trusted` checkpoint is unpickled, which a policy with the user's own classes needs."""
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
