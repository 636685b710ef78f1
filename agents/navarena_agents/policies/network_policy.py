"""Runs the network of a checkpoint, one step at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from navarena_agents.networks.building import build_network, users_classes
from navarena_agents.networks.network import Network, Sequences, check_output, initial_state
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.registry import is_imported, split_reference


class NetworkPolicy:
    """The policy of a checkpoint that was trained with a `network`.

    The user's classes that it names are imported only if it is `trusted`.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        observation_space: spaces.Dict,
        action_space: spaces.Space[Any],
        device: torch.device,
        trusted: bool,
    ) -> None:
        stored = checkpoint.description["network"]
        wanted = {key: tuple(shape) for key, shape in stored["observations"].items()}
        offered = {key: space.shape for key, space in observation_space.items()}
        if any(offered.get(key) != shape for key, shape in wanted.items()) or str(action_space) != stored["actions"]:
            raise SettingError(
                f"{checkpoint.path} does not fit this environment.\n"
                f"  The checkpoint:  {wanted}, {stored['actions']}\n  The environment: {offered}, {action_space}"
            )
        if not trusted:
            remedy = "pass --import with its file or module, or --trust-checkpoint"
            require_imported(checkpoint.path, stored["name"], stored["arguments"], remedy)
        space = spaces.Dict([(key, observation_space[key]) for key in wanted])
        self._network = build_network(
            stored["name"], stored["arguments"], space, action_space, stored.get("vocabulary")
        )
        self._device = device
        load_weights(self._network, checkpoint)
        self._network.to(device).eval().register_forward_hook(check_output)

    def reset(self, episode: object) -> None:
        """Forget the last episode. The network is told nothing of the new `episode` but its observations."""
        self._state, self._action, self._is_start = initial_state(self._network, 1, self._device), 0, True

    @torch.inference_mode()
    def act(self, observation: Mapping[str, np.ndarray], deterministic: bool) -> int:
        """Return the action for `observation`: the likeliest if `deterministic`, and otherwise a sample."""
        keys, device = self._network.observation_keys, self._device
        observations = {key: torch.as_tensor(observation[key], device=device)[None, None] for key in keys}
        previous, starts = (torch.tensor([[value]], device=device) for value in (self._action, self._is_start))
        output = self._network(Sequences(observations, previous, starts, self._state))
        chosen = self._network.best_actions(output) if deterministic else output.logits[0].softmax(dim=1).multinomial(1)
        self._action = int(chosen)
        self._state, self._is_start = output.state, False
        return self._action


def require_imported(path: Path, network: str, arguments: Mapping[str, Any], remedy: str) -> None:
    """Raise `SettingError` if the checkpoint at `path` names a user's class that has not been imported yet."""
    for name in users_classes(network, arguments):
        if not is_imported(split_reference(name)[0]):
            raise SettingError(f"{path} needs the class {name}. Importing it runs its code, so {remedy}.")


def load_weights(network: Network, checkpoint: Checkpoint) -> None:
    """Put the weights of `checkpoint` into `network`, or raise `FileFormatError` if they are not all of its own."""
    stored = checkpoint.tensors("policy")
    ours, theirs = ({name: one.shape for name, one in tensors.items()} for tensors in (network.saved_tensors(), stored))
    if differing := sorted({name for name, _ in ours.items() ^ theirs.items()}):
        raise FileFormatError(checkpoint.path, f"its weights do not fit the network: {', '.join(differing[:5])}")
    network.load_state_dict(stored, strict=False)
