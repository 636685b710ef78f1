"""Who acts while a network imitates, and what it is told that it should have done."""

import numpy as np
import torch
from gymnasium import spaces

from navarena_agents.networks.distributions import StopOrGaussian
from navarena_agents.training.recipe import DaggerSettings
from navarena_gym import SUBTASK_STOP, Action


class Teacher:
    """Mixes the oracle's actions with the policy's, in a batch of environments.

    Args:
        settings: The recipe's.
        count: The number of environments.
        has_waypoints: Whether the actions are waypoints.
        rng: Decides who acts.

    Attributes:
        oracle_share: The chance that the oracle is given the next step or episode.
        question: The environments' method whose answers `advice` takes.
    """

    question = "oracle_costs"

    def __init__(self, settings: DaggerSettings, count: int, has_waypoints: bool, rng: np.random.Generator) -> None:
        self._settings, self._rng, self.oracle_share = settings, rng, 1.0
        self._stops = [Action.STOP] if has_waypoints else [Action.STOP, SUBTASK_STOP]
        self._policy_acts = np.zeros(count, bool)

    def call_on_policy(self, starts: np.ndarray) -> np.ndarray:
        """Decide who takes the next step. Return the environments in which the network must be run for it."""
        drawn = self._rng.random(len(starts)) >= self.oracle_share
        if self._settings.whole_episodes:
            self._policy_acts = np.where(starts, drawn, self._policy_acts)
            return np.flatnonzero(self._policy_acts)
        self._policy_acts = drawn
        # Where it may act later in an episode, its memory must keep up.
        return np.arange(len(starts) if self.oracle_share < 1 else 0)

    def advice(self, costs: np.ndarray) -> np.ndarray:
        """Return a distribution over the actions for each row of the oracle's `costs`."""
        weights = np.exp((costs.min(axis=1, keepdims=True) - costs) / self._settings.label_temperature)
        return weights / weights.sum(axis=1, keepdims=True)

    def choose(self, advice: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Return the actions to carry out. The policy's `logits` are read only where it was called on."""
        with np.errstate(divide="ignore"):
            oracles = self._sample(np.log(advice))
        slips = (self._rng.random(len(advice)) < self._settings.random_share) & ~np.isin(oracles, self._stops)
        own = np.where(
            self._policy_acts,
            self._sample(logits / self._settings.policy_temperature),
            self._rng.integers(advice.shape[1], size=len(advice)),
        )
        # Stops other than the oracle's are overruled, or the policy would seldom see the end of a route.
        return np.where((self._policy_acts | slips) & ~np.isin(own, self._stops), own, oracles)

    def _sample(self, logits: np.ndarray) -> np.ndarray:
        return (logits + self._rng.gumbel(size=logits.shape)).argmax(axis=1)


class VectorTeacher(Teacher):
    """The teacher of continuous actions in `space`. Its advice is the oracle's vector, which is all zeros to stop."""

    question = "oracle_vector"

    def __init__(self, settings: DaggerSettings, count: int, space: spaces.Box, rng: np.random.Generator) -> None:
        super().__init__(settings, count, False, rng)
        self._space, self._actions = space, StopOrGaussian(space)

    def advice(self, costs: np.ndarray) -> np.ndarray:
        return costs

    def choose(self, advice: np.ndarray, logits: np.ndarray) -> np.ndarray:
        noise = self._settings.policy_temperature * self._rng.normal(size=(len(advice), 1 + advice.shape[1]))
        noise[:, 0] = np.inf  # The policy's stops are overruled.
        own = self._actions.clipped(self._actions.sample(torch.as_tensor(logits), torch.as_tensor(noise))).numpy()
        own = np.where(self._policy_acts[:, None], own, self._rng.uniform(self._space.low, self._space.high, own.shape))
        slips = (self._rng.random(len(advice)) < self._settings.random_share) & advice.any(axis=1)
        # Only the oracle's own turn brings a stop, so a policy near the goal is also shown how to get back to it.
        return np.where((self._policy_acts | slips)[:, None], own, advice).astype(np.float32)
