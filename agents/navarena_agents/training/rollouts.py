"""Collects sequences from a vector environment."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from navarena_agents.networks.network import Network, Output, Sequences, initial_state
from navarena_agents.training.labels import CategoryLabels

# Takes the actions that the policy has sampled and the oracle's, and returns those to carry out.
ChooseActions = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Rollout(NamedTuple):
    """T steps of N environments. Each tensor is (T, N, ...).

    Attributes:
        sequences: What the network was given.
        actions: The actions that were carried out.
        logits: The network's, at the time.
        values: The network's, at the time.
        rewards: Where the budget ran out, the discounted value of the state that was cut off is added.
        next_values: The value after each step, or 0 where the episode ended.
        ended: Where an episode ended.
        distances: The geodesic distance to the goal before each step.
        oracle_actions: What the oracle would have done, if it was asked.
        categories: What every other pixel of `rgb` shows, if that was drawn.
    """

    sequences: Sequences
    actions: Tensor
    logits: Tensor
    values: Tensor
    rewards: Tensor
    next_values: Tensor
    ended: Tensor
    distances: Tensor
    oracle_actions: Tensor | None
    categories: Tensor | None

    def of(self, envs: Tensor | slice) -> "Rollout":
        """Return the whole sequences of some environments."""
        observations, previous_actions, starts, state = self.sequences
        chosen = {key: column[:, envs] for key, column in observations.items()}
        sequences = Sequences(chosen, previous_actions[:, envs], starts[:, envs], state[envs])
        return Rollout(sequences, *(None if column is None else column[:, envs] for column in self[1:]))


class Collector:
    """Steps environments with a network, and keeps its memory from one rollout to the next.

    Args:
        envs: A vector environment that resets on the same step.
        network: The policy.
        labels: Makes the picture's categories from the `semantic` sensor, if a side loss needs them.
        device: The network's.

    Attributes:
        simulator_seconds: The time spent in the environments.
    """

    def __init__(self, envs: Any, network: Network, labels: CategoryLabels | None, device: torch.device) -> None:
        self._envs, self._network, self._labels, self._device = envs, network, labels, device
        self.simulator_seconds = 0.0

    def reset(self, seed: int) -> None:
        """Start new episodes, in an order that `seed` decides."""
        self._observations, self._info = self._timed(self._envs.reset, seed=seed)
        count = self._envs.num_envs
        self._previous_actions, self._starts = np.zeros(count, np.int64), np.ones(count, bool)
        self._state = initial_state(self._network, count, self._device)

    @torch.no_grad()
    def collect(self, length: int, discount: float, choose: ChooseActions | None = None) -> Rollout:
        """Take `length` steps in every environment.

        Args:
            length: The number of steps.
            discount: Of the value that stands in for the rest of an episode whose budget ran out.
            choose: Mixes the policy's actions with the oracle's. With None the oracle is not asked.
        """
        self._network.eval()
        first_state, steps = self._state, [self._step(discount, choose) for _ in range(length)]
        columns = {name: self._tensor(np.stack([step[name] for step in steps])) for name in steps[0]}
        observations = {key: columns[f"observation {key}"] for key in self._network.observation_keys}
        last_values = self._run(self._observations, self._previous_actions, self._starts, self._state).values
        self._network.train()
        return Rollout(
            sequences=Sequences(observations, columns["previous_actions"], columns["starts"], first_state),
            next_values=torch.cat([columns["values"][1:], last_values]) * ~columns["ended"],
            **{name: columns.get(name) for name in Rollout._fields if name not in ("sequences", "next_values")},
        )

    def _step(self, discount: float, choose: ChooseActions | None) -> dict[str, np.ndarray]:
        step = {f"observation {key}": self._observations[key] for key in self._network.observation_keys}
        step |= {"previous_actions": self._previous_actions, "starts": self._starts}
        step["distances"] = self._info["distance_to_goal"].astype(np.float32)
        if self._labels:
            step["categories"] = self._labels.of(self._observations["semantic"], self._info["scene_id"])
        output = self._run(self._observations, self._previous_actions, self._starts, self._state)
        actions = output.logits[0].softmax(dim=1).multinomial(1)[:, 0].cpu().numpy()
        if choose:
            step["oracle_actions"] = np.array(self._timed(self._envs.call, "oracle_action"), np.int64)
            actions = choose(actions, step["oracle_actions"])

        self._observations, rewards, terminated, truncated, self._info = self._timed(self._envs.step, actions)
        if not choose and len(cut_off := np.flatnonzero(truncated & ~terminated)):
            finals = self._info["final_obs"][cut_off]
            last = {key: np.stack([final[key] for final in finals]) for key in self._network.observation_keys}
            values = self._run(last, actions[cut_off], np.zeros(len(cut_off), bool), output.state[cut_off]).values
            rewards[cut_off] += discount * values[0].cpu().numpy()
        ended = terminated | truncated
        self._previous_actions, self._starts, self._state = np.where(ended, 0, actions), ended, output.state
        step |= {"logits": output.logits[0].cpu().numpy(), "values": output.values[0].cpu().numpy()}
        return step | {"actions": actions, "rewards": rewards.astype(np.float32), "ended": ended}

    def _run(self, observations: Any, previous_actions: np.ndarray, starts: np.ndarray, state: Tensor) -> Output:
        tensors = {key: self._tensor(observations[key][None]) for key in self._network.observation_keys}
        return self._network(
            Sequences(tensors, self._tensor(previous_actions[None]), self._tensor(starts[None]), state)
        )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _timed(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        self.simulator_seconds += time.perf_counter() - start
        return result
