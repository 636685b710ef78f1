"""What a training run asks of a learning algorithm."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from navarena_agents.networks.network import check_output
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.training.progress import RecentEpisodes
from navarena_agents.training.recipe import Recipe
from navarena_agents.training.validation import Evaluation, evaluate_checkpoint
from navarena_gym.datasets.dataset import DatasetInfo

OnSteps = Callable[[int], None]


class Learner(ABC):
    """A policy, its environments, and the two ways to improve it.

    Attributes:
        dataset: What it trains on.
        network: What it trains.
        envs: Its vector environment, if it trains a policy.
        episodes: How the latest episodes of its training went.
    """

    dataset: DatasetInfo
    network: torch.nn.Module
    envs: Any
    episodes: RecentEpisodes

    @property
    @abstractmethod
    def steps(self) -> int:
        """The steps learned from so far, by all processes together."""

    @property
    @abstractmethod
    def simulator_seconds(self) -> float:
        """The time that this process has spent in its environments."""

    @abstractmethod
    def restore(self, checkpoint: Checkpoint | None) -> None:
        """Go on from `checkpoint`, which `save` wrote as resumable, or start afresh with None."""

    @abstractmethod
    def imitate(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        """Learn from the oracle until `steps` reaches `end`, noting each update in `logger` before `on_steps`."""

    @abstractmethod
    def reinforce(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        """Learn from the reward until `steps` reaches `end`, noting each update in `logger` before `on_steps`."""

    @abstractmethod
    def save(self, path: Path, description: dict[str, Any], resumable: bool) -> None:
        """Write a checkpoint to `path`, with `description` and, if it is to be `resumable`, the optimiser's state."""

    def inherit_labels(self, checkpoint: Checkpoint) -> None:  # noqa: B027
        """Number the labels of pixels as `checkpoint` did, whose weights the network starts from."""

    def watch_for_divergence(self) -> None:
        """Have the network raise `DivergenceError` as soon as its output is not finite."""
        self.network.register_forward_hook(check_output)

    def evaluate(self, checkpoint: Path, split: str | None, episode_count: int, device: torch.device) -> Evaluation:
        """Score the `checkpoint` that `save` has just written, on `episode_count` episodes of `split`."""
        return evaluate_checkpoint(checkpoint, split, episode_count, device)


def training_arguments(recipe: Recipe) -> dict[str, Any]:
    """Return the arguments of the environments that `recipe` trains in."""
    arguments = recipe.env_args | {"split": recipe.training_split}
    if recipe.success_bonus or recipe.failure_penalty:
        arguments["reward_fn"] = functools.partial(_training_reward, recipe.success_bonus, recipe.failure_penalty)
    if recipe.training_max_steps:
        arguments.setdefault("max_steps", recipe.training_max_steps)
    return arguments


def _training_reward(bonus: float, penalty: float, transition: Any) -> np.ndarray:
    failed = transition.terminated & ~transition.success
    return transition.default_reward + bonus * transition.success - penalty * failed
