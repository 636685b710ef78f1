"""Runs the network of a checkpoint, one step at a time."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from navarena_agents.networks.building import build_network, users_classes
from navarena_agents.networks.network import Network, Output, Sequences, check_output
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.policies.policy import Batch, Options, Policy, in_blocks
from navarena_agents.policies.sampling import Noise
from navarena_gym.benchmark import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.registry import is_imported, split_reference

_CARRIED, _NOISE = (":previous_action", ":start", ":memory"), ":noise"  # No observation has such a key.


class NetworkPolicy(Policy):
    """The policy of a checkpoint that was trained with a `network`.

    Attributes:
        network: The network, with the checkpoint's weights.
    """

    def __init__(self, checkpoint: Checkpoint, environment: EnvironmentBrief, options: Options) -> None:
        stored, action_space = checkpoint.description["network"], environment.action_space
        wanted = {key: tuple(shape) for key, shape in stored["observations"].items()}
        offered = {key: space.shape for key, space in environment.observation_space.items()}
        if any(offered.get(key) != shape for key, shape in wanted.items()) or str(action_space) != stored["actions"]:
            raise SettingError(
                f"{checkpoint.path} does not fit this environment.\n"
                f"  The checkpoint:  {wanted}, {stored['actions']}\n  The environment: {offered}, {action_space}"
            )
        if not options.trusted:
            remedy = "pass --import with its file or module, or --trust-checkpoint"
            require_imported(checkpoint.path, stored["name"], stored["arguments"], remedy)
        super().__init__(environment, list(wanted), options.deterministic)
        self.network = build_network(
            stored["name"], stored["arguments"], self.observation_space, action_space, stored.get("vocabulary")
        )
        load_weights(self.network, checkpoint)
        self.network.to(options.device).eval()
        self._options, self._noise = options, Noise()
        self._episodes: dict[int, tuple[np.ndarray, bool, np.ndarray]] = {}  # The next step's `_CARRIED`.

    def begin(self, slot: int, seed: int, episode: EpisodeBrief | None = None) -> None:
        self._noise.seed(slot, seed)
        self._episodes[slot] = self.network.actions.blank(1)[0], True, np.zeros(self.network.state_size, np.float32)

    def act_in(self, slots: Sequence[int], observations: Batch) -> np.ndarray:
        inputs = {key: observations[key] for key in self.observation_space}
        inputs |= zip(_CARRIED, map(np.array, zip(*(self._episodes[slot] for slot in slots))))
        if not self.deterministic:
            is_discrete = isinstance(self.action_space, spaces.Discrete)
            inputs[_NOISE] = self._noise.draw(slots, self.network.actions.size + (not is_discrete), is_discrete)
        answers = in_blocks(self._run, inputs, self._options.rows)
        self._episodes |= zip(slots, zip(answers["action"].copy(), itertools.repeat(False), answers["memory"]))
        return answers["action"]

    @torch.inference_mode()
    def _run(self, inputs: Batch) -> Batch:
        network, actions = self.network, self.network.actions
        tensors = {key: torch.as_tensor(values, device=self._options.device) for key, values in inputs.items()}
        output = one_step(
            network, {key: tensors[key] for key in self.observation_space}, *(tensors[key] for key in _CARRIED)
        )
        check_output(network, None, output)
        if self.deterministic:
            chosen = network.best_actions(output)
        else:
            chosen = actions.clipped(actions.sample(output.logits[0], tensors[_NOISE]))
        return {"action": chosen.cpu().numpy(), "memory": output.state.cpu().numpy()}


def one_step(
    network: Network, observations: Mapping[str, Tensor], previous_actions: Tensor, starts: Tensor, state: Tensor
) -> Output:
    """Run `network` on sequences of one step. No argument has an axis for time."""
    in_time = {key: values[None] for key, values in observations.items()}
    return network(Sequences(in_time, previous_actions[None], starts[None], state))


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
