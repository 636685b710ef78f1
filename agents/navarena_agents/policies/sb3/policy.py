"""Runs a policy of Stable-Baselines3, which is built from its weights and the plain text of its settings."""

import functools
from collections.abc import Mapping, Sequence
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
from navarena_agents.policies.policy import Batch, Options, Policy, in_blocks
from navarena_agents.policies.sampling import Noise
from navarena_agents.policies.sb3.inputs import PolicyInputs, WrapperChain
from navarena_agents.policies.sb3.normalization import Normalizer
from navarena_agents.ppo.features import NavigationFeatures
from navarena_gym import Action
from navarena_gym.benchmark import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import FileFormatError
from navarena_gym.core.registry import import_reference
from navarena_gym.tasks.sensors.sensor import Sensor

_ACTIVATIONS = [getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__]
_KNOWN_CLASSES = {str(known): known for known in (NavigationFeatures, torch_layers.CombinedExtractor, *_ACTIVATIONS)}
_MEMORY, _NOISE = ":memory", ":noise"  # No observation has such a key.
_TRUST = "If you trust whoever made it, pass --trust-checkpoint, which unpickles it and so runs any code in it"


class StableBaselinesPolicy(Policy):
    """A policy of Stable-Baselines3, behind the wrappers that it was trained under.

    Attributes:
        inputs: What stands for Stable-Baselines3's own wrappers.
        network: Stable-Baselines3's policy.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        environment: EnvironmentBrief,
        normalizers: Mapping[str, Normalizer],
        options: Options,
    ) -> None:
        wrappers, boxes = checkpoint.description.get("wrappers", []), dict(environment.observation_space.spaces)
        self._new_chain = functools.partial(WrapperChain, wrappers, environment.protocol, 1)
        chain, actions = self._new_chain(boxes), environment.action_space
        self.inputs = PolicyInputs(checkpoint, chain.space, actions, normalizers)
        super().__init__(environment, list(boxes if wrappers else self.inputs.space), options.deterministic)
        self._boxes, self.sensors = dict(self.observation_space.spaces), list(chain.sensors.values())
        for key, name in chain.sensors.items():
            self.observation_space[key] = import_reference(name, "sensor", Sensor).space
        self.network: Any = _build_policy(checkpoint, self.inputs.space, actions, options.device, options.trusted)
        self.network.set_training_mode(False)
        watch_for_divergence(self.network)
        self._rows, self._noise = options.rows, Noise()
        self._is_discrete = isinstance(actions, spaces.Discrete)
        layers, _, width = getattr(self.network, "lstm_hidden_state_shape", (0, 1, 0))
        self._blank_memory = np.zeros((2, layers, width), np.float32)
        self._episodes: dict[int, tuple[WrapperChain, np.ndarray, np.ndarray]] = {}  # With the action and the memory.

    def begin(self, slot: int, seed: int, episode: EpisodeBrief | None = None) -> None:
        chain = self._episodes[slot][0] if slot in self._episodes else self._new_chain(self._boxes)
        chain.begin(0, episode)
        self.inputs.begin(slot)
        self._noise.seed(slot, seed)
        self._episodes[slot] = chain, np.array(Action.STOP), self._blank_memory

    def act_in(self, slots: Sequence[int], observations: Batch) -> np.ndarray:
        chains, previous, memories = zip(*(self._episodes[slot] for slot in slots))
        rows = []
        for row, slot in enumerate(slots):
            own = {key: values[row : row + 1] for key, values in observations.items()}
            rows.append(self.inputs.observe(slot, chains[row].observe(own, previous[row][None])))
        inputs = {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
        noise = self._noise.draw(slots, self.network.action_net.out_features, self._is_discrete)
        answers = in_blocks(self._run, inputs | {_MEMORY: np.stack(memories), _NOISE: noise}, self._rows)
        self._episodes |= zip(slots, zip(chains, answers["action"].copy(), answers[_MEMORY]))
        return answers["action"]

    @torch.inference_mode()
    def _run(self, inputs: Batch) -> Batch:
        network, space = self.network, self.action_space
        tensors = {key: torch.as_tensor(values, device=network.device) for key, values in inputs.items()}
        memory, noise, observations = tensors.pop(_MEMORY), tensors.pop(_NOISE), tensors
        if self._blank_memory.size:  # A blank memory is all that a start changes.
            states = tuple(memory.permute(1, 2, 0, 3).contiguous())
            spread, states = network.get_distribution(observations, states, memory.new_zeros(len(memory)))
            memory = torch.stack(states).permute(2, 0, 1, 3)
        else:
            spread = network.get_distribution(observations)
        if self.deterministic or network.use_sde:
            chosen = spread.get_actions(self.deterministic)
        elif self._is_discrete:
            chosen = (spread.distribution.probs / noise).argmax(dim=1)
        else:
            chosen = noise * spread.distribution.scale + spread.distribution.loc
        actions = chosen.cpu().numpy()
        if isinstance(space, spaces.Box):
            actions = network.unscale_action(actions) if network.squash_output else actions.clip(space.low, space.high)
        return {"action": actions, _MEMORY: memory.cpu().numpy()}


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
