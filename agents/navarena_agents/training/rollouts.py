"""Collects sequences from a vector environment."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from navarena_agents.networks.network import Network, Output, Sequences, initial_state
from navarena_agents.training.labels import Labels
from navarena_agents.training.progress import RecentEpisodes
from navarena_agents.training.teacher import Teacher

_Step = dict[str, Any]


class Rollout(NamedTuple):
    """T steps of N environments. Each tensor is (T, N, ...).

    One for imitation lacks `logits`, `values` and `next_values`, and one for PPO lacks `advice`.

    Attributes:
        sequences: What the network was given.
        actions: The actions that were chosen. The environments got them clipped to their space.
        logits: The network's, at the time.
        values: The network's, at the time.
        rewards: Where the budget ran out, the discounted value of the state that was cut off is added.
        next_values: The value after each step, or 0 where the episode ended.
        ended: Where an episode ended.
        distances: The geodesic distance to the goal before each step.
        advice: The oracle's distribution over discrete actions, or its vector.
        labels: Those of the side losses, by name.
    """

    sequences: Sequences
    actions: Tensor
    logits: Tensor
    values: Tensor
    rewards: Tensor
    next_values: Tensor
    ended: Tensor
    distances: Tensor
    advice: Tensor | None
    labels: dict[str, Tensor]

    def of(self, envs: Tensor) -> "Rollout":
        """Return the whole sequences of some environments."""
        observations, previous_actions, starts, state = self.sequences

        def part(columns: Any) -> Any:
            if isinstance(columns, dict):
                return {name: part(column) for name, column in columns.items()}
            return None if columns is None else columns.index_select(1, envs.to(columns.device))

        sequences = Sequences(part(observations), part(previous_actions), part(starts), state[envs])
        return Rollout(sequences, *map(part, self[1:]))


def in_float32(output: Output) -> Output:
    """Return `output` with what is acted on and remembered in float32, whatever it was computed in."""
    return output._replace(logits=output.logits.float(), values=output.values.float(), state=output.state.float())


class Collector:
    """Steps environments with a network, and keeps its memory from one rollout to the next.

    Args:
        envs: A vector environment that resets on the same step.
        network: The policy.
        labels: Labels each step, if a side loss needs that.
        device: The network's.

    Attributes:
        simulator_seconds: The time spent in the environments.
        episodes: How the latest ones went.
    """

    def __init__(self, envs: Any, network: Network, labels: Labels | None, device: torch.device) -> None:
        self._envs, self._network, self._labels, self._device = envs, network, labels, device
        self.simulator_seconds, self.episodes = 0.0, RecentEpisodes()

    def reset(self, seed: int) -> None:
        """Start new episodes, in an order that `seed` decides."""
        self._observations, self._info = self._timed(self._envs.reset, seed=seed)
        self.episodes.abandon()
        count = self._envs.num_envs
        self._previous_actions, self._starts = self._network.actions.blank(count), np.ones(count, bool)
        self._state = initial_state(self._network, count, self._device)

    def remember(self, envs: Tensor, state: Tensor) -> None:
        """Take the memory of some environments from a pass over the last rollout, which the teacher may have played."""
        self._state[envs] = state

    @torch.no_grad()
    def demonstrate(self, length: int, teacher: Teacher) -> Rollout:
        """Take `length` steps in every environment as `teacher` decides, and note its advice."""

        def step() -> _Step:
            advice = teacher.advice(np.array(self._timed(self._envs.call, teacher.question)))
            logits = np.zeros((len(advice), self._network.actions.width), np.float32)
            if len(rows := teacher.call_on_policy(self._starts)):
                output = self._run(rows)
                logits[rows], self._state[rows] = output.logits[0].cpu().numpy(), output.state
            return self._take(teacher.choose(advice, logits))[0] | {"advice": advice}

        return self._collect(length, step)

    @torch.no_grad()
    def explore(self, length: int, discount: float) -> Rollout:
        """Sample `length` steps in every environment. A value at `discount` stands in for what a budget cuts off."""

        def step() -> _Step:
            output = self._run()
            drawn, self._state = self._network.actions.sample(output.logits[0]), output.state
            actions = self._network.actions.clipped(drawn).cpu().numpy()
            taken, cut_off = self._take(actions)
            if len(cut_off):
                finals = self._info["final_obs"][cut_off]
                last = {key: np.stack([final[key] for final in finals]) for key in self._network.observation_keys}
                values = self._ask(last, actions[cut_off], np.zeros(len(cut_off), bool), output.state[cut_off]).values
                taken["rewards"][cut_off] += discount * values[0].cpu().numpy()
            answers = {"actions": drawn, "logits": output.logits[0], "values": output.values[0]}
            return taken | {name: tensor.cpu().numpy() for name, tensor in answers.items()}

        rollout = self._collect(length, step)
        return rollout._replace(next_values=torch.cat([rollout.values[1:], self._run().values]) * ~rollout.ended)

    def _collect(self, length: int, step: Callable[[], _Step]) -> Rollout:
        self._network.eval()
        first_state, steps = self._state.clone(), [step() for _ in range(length)]
        self._network.train()
        columns = self._stacked(steps)
        columns["sequences"] = Sequences._make([*map(columns.pop, Sequences._fields[:-1]), first_state])
        return Rollout(**dict.fromkeys(Rollout._fields) | columns)

    def _stacked(self, steps: list[Any]) -> Any:
        if isinstance(steps[0], dict):
            return {name: self._stacked([step[name] for step in steps]) for name in steps[0]}
        return self._tensor(np.stack(steps))

    def _take(self, actions: np.ndarray) -> tuple[_Step, np.ndarray]:
        """Return the record of a step, and the environments whose budget it used up."""
        step = {
            "observations": {key: self._observations[key] for key in self._network.observation_keys},
            "previous_actions": self._previous_actions,
            "starts": self._starts,
            "distances": self._info["distance_to_goal"].astype(np.float32),
            "labels": self._labels.of(self._observations, self._info["position"], self._starts) if self._labels else {},
        }
        self._observations, rewards, terminated, truncated, self._info = self._timed(self._envs.step, actions)
        ended = terminated | truncated
        self.episodes.add(rewards, ended, self._info["final_info"]["is_success"][ended] if ended.any() else ())
        self._previous_actions, self._starts = np.where(ended, 0, actions.T).T, ended
        step |= {"actions": actions, "rewards": rewards.astype(np.float32), "ended": ended}
        return step, np.flatnonzero(truncated & ~terminated)

    def _run(self, rows: np.ndarray | slice = slice(None)) -> Output:
        observations = {key: self._observations[key][rows] for key in self._network.observation_keys}
        return self._ask(observations, self._previous_actions[rows], self._starts[rows], self._state[rows])

    def _ask(self, observations: Any, previous_actions: np.ndarray, starts: np.ndarray, state: Tensor) -> Output:
        tensors = {key: self._tensor(column[None]) for key, column in observations.items()}
        sequences = Sequences(tensors, self._tensor(previous_actions[None]), self._tensor(starts[None]), state)
        return in_float32(self._network(sequences))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _timed(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        self.simulator_seconds += time.perf_counter() - start
        return result
