"""Imitation of the oracle, by DAgger: the policy acts more and more, and the oracle says what it should have done."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import obs_as_tensor

from navarena_agents.policies.sb3.wrapper import Batch

_BUFFER_BYTES = 500_000_000
_MOST_BUFFER_STEPS = 200_000
_BATCH_SIZE, _REUSE = 256, 3
_LEARNING_RATE = 1.5e-3


class Imitation:
    """Trains a policy on a replay buffer of its observations, labelled with the oracle's actions.

    Args:
        model: The Stable-Baselines3 algorithm whose policy is trained, with its environments.
        seed: Decides who acts at each step, and which rows each update samples.
    """

    def __init__(self, model: Any, seed: int) -> None:
        self._model, self._envs, self._rng = model, model.get_env(), np.random.default_rng(seed)
        self._observations: Batch = self._envs.reset()
        step_bytes = sum(rows[0].nbytes for rows in self._observations.values())
        capacity = max(min(_MOST_BUFFER_STEPS, _BUFFER_BYTES // step_bytes), model.n_envs)
        self._inputs = {
            key: np.empty((capacity, *rows.shape[1:]), rows.dtype) for key, rows in self._observations.items()
        }
        self._labels, self._count, self._updates_due = np.empty(capacity, np.int64), 0, 0.0
        self._optimizer = torch.optim.Adam(model.policy.parameters())

    def step(self, progress: float) -> list[dict[str, Any]]:
        """Step every environment once, and make the updates that are due.

        Args:
            progress: The share of the imitation that is done, from 0 to 1. The oracle acts less as it grows.

        Returns:
            The environments' infos.
        """
        labels = np.array([state["oracle_action"] for state in self._envs.env_method("observe_privileged")])
        rows = (self._count + np.arange(len(labels))) % len(self._labels)
        for key, values in self._observations.items():
            self._inputs[key][rows] = values
        self._labels[rows], self._count = labels, self._count + len(labels)

        own = self._model.policy.predict(self._observations)[0]
        oracles_share = max(0.9 - 1.2 * progress, 0.3)
        # The policy's own stops are overruled, or it would seldom see the end of a route.
        actions = np.where((self._rng.random(len(own)) < oracles_share) | (own == 0), labels, own)
        self._observations, _, _, infos = self._envs.step(actions)
        self._model.num_timesteps += len(actions)

        self._updates_due += _REUSE * len(actions) / _BATCH_SIZE
        while self._updates_due >= 1:
            self._learn(_LEARNING_RATE * (1.02 - progress))
            self._updates_due -= 1
        return infos

    def _learn(self, learning_rate: float) -> None:
        policy = self._model.policy
        policy.set_training_mode(True)
        rows = self._rng.integers(min(self._count, len(self._labels)), size=_BATCH_SIZE)
        observations = obs_as_tensor({key: values[rows] for key, values in self._inputs.items()}, policy.device)
        labels = torch.as_tensor(self._labels[rows], device=policy.device)
        loss = -policy.get_distribution(observations).log_prob(labels).mean()
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        self._optimizer.step()
        self._model.logger.record_mean("imitation/loss", loss.item())
