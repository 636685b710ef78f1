"""Imitation of the oracle, by DAgger: the policy acts more and more, and the oracle says what it should have done."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import obs_as_tensor

from navarena_agents.ppo.wrapper import Batch

_REMEMBERED_BYTES = 500_000_000
_MOST_REMEMBERED_STEPS = 200_000
_BATCH_SIZE, _REUSE = 256, 3
_LEARNING_RATE = 1.5e-3


class Imitation:
    def __init__(self, model: Any, seed: int) -> None:
        self._model, self._envs, self._rng = model, model.get_env(), np.random.default_rng(seed)
        self._observations: Batch = self._envs.reset()
        step_bytes = sum(rows[0].nbytes for rows in self._observations.values())
        capacity = max(min(_MOST_REMEMBERED_STEPS, _REMEMBERED_BYTES // step_bytes), model.n_envs)
        self._seen = {
            key: np.empty((capacity, *rows.shape[1:]), rows.dtype) for key, rows in self._observations.items()
        }
        self._advice, self._count, self._lessons_due = np.empty(capacity, np.int64), 0, 0.0
        self._optimizer = torch.optim.Adam(model.policy.parameters())

    def step(self, progress: float) -> list[dict[str, Any]]:
        """One step of every environment, and the learning that it earns. Returns their infos."""
        advice = np.array([state["oracle_action"] for state in self._envs.env_method("observe_privileged")])
        rows = (self._count + np.arange(len(advice))) % len(self._advice)
        for key, values in self._observations.items():
            self._seen[key][rows] = values
        self._advice[rows], self._count = advice, self._count + len(advice)

        own = self._model.policy.predict(self._observations)[0]
        oracles_share = max(0.9 - 1.2 * progress, 0.3)
        # The policy's own stops are overruled, or it would seldom see the end of a route.
        actions = np.where((self._rng.random(len(own)) < oracles_share) | (own == 0), advice, own)
        self._observations, _, _, infos = self._envs.step(actions)
        self._model.num_timesteps += len(actions)

        self._lessons_due += _REUSE * len(actions) / _BATCH_SIZE
        while self._lessons_due >= 1:
            self._learn(_LEARNING_RATE * (1.02 - progress))
            self._lessons_due -= 1
        return infos

    def _learn(self, learning_rate: float) -> None:
        policy = self._model.policy
        policy.set_training_mode(True)
        rows = self._rng.integers(min(self._count, len(self._advice)), size=_BATCH_SIZE)
        observations = obs_as_tensor({key: values[rows] for key, values in self._seen.items()}, policy.device)
        advice = torch.as_tensor(self._advice[rows], device=policy.device)
        loss = -policy.get_distribution(observations).log_prob(advice).mean()
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        self._optimizer.step()
        self._model.logger.record_mean("imitation/loss", loss.item())
