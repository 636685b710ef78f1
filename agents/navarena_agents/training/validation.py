"""Evaluates checkpoints during training, and ranks them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.core.errors import NavArenaError

# One entry of a run's history, as `training.json` stores it.
Evaluation = dict[str, Any]

REWARD = "reward"
_GOAL_METRICS = ("success", "spl")
_MOST_SHOWN = 4


def evaluate_checkpoint(path: Path, split: str | None, episode_count: int, device: torch.device) -> Evaluation:
    """Run a checkpoint through the same agent as `navarena eval`, on episodes that are spread over a split.

    Args:
        path: The checkpoint, which names its environment.
        split: The split, or None for the episodes that the checkpoint was trained on.
        episode_count: How many episodes to run at most.
        device: Where the policy runs.

    Returns:
        `metrics`, with the mean of each of the task's metrics, and `reward`, the mean of an episode's total reward.
        A task's `success` and `spl` are also keys of their own.

    Raises:
        NavArenaError: The policy failed in an episode.
    """
    total = _RewardTotal()
    arguments = {"split": split, "reward_fn": total.add}
    sampling = {"device": str(device), "deterministic": False}  # As it acts in training, so that the curve is one kind.
    settings = RunSettings(
        None, "PPO", arguments, sampling, str(path), trust_checkpoint=True, num_episodes=episode_count
    )
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        run = Run(settings)
        episodes = run.env.episodes[:: math.ceil(len(run.env.episodes) / episode_count)]
        records = [run.runner.run(episode) for episode in episodes]
        run.release()
    if failed := [record for record in records if record["status"] != "ok"]:
        raise NavArenaError(f"The policy failed in evaluation, so training stopped: {failed[0]['error']}")
    scores = [record["metrics"] for record in records]  # A metric is absent where it was not finite.
    names = dict.fromkeys(name for score in scores for name in score)
    metrics = {name: float(np.mean([score[name] for score in scores if name in score])) for name in names}
    goal_metrics = {name: metrics[name] for name in _GOAL_METRICS if name in metrics}
    return {**goal_metrics, REWARD: total.reward / len(records), "metrics": metrics}


def values_of(evaluation: Mapping[str, Any]) -> dict[str, float]:
    """Return everything that `evaluation` measured, by name. A task's own metric called `reward` takes that name."""
    own = {name: evaluation[name] for name in (*_GOAL_METRICS, REWARD) if name in evaluation}
    return own | evaluation.get("metrics", {})


def merit(evaluation: Mapping[str, Any], best_by: str | None) -> float:
    """Return the number by which checkpoints are ranked, where higher is better.

    Args:
        evaluation: The checkpoint's evaluation.
        best_by: A metric's name, with a minus sign before it if lower is better. With None it is success plus SPL, or
            the reward for a task that has no `success`, or the first metric where there is no reward either.
    """
    values = values_of(evaluation)
    if best_by:
        name = best_by.removeprefix("-")
        return values.get(name, -math.inf) if name == best_by else -values.get(name, math.inf)
    return values["success"] + values.get("spl", 0) if "success" in values else next(iter(values.values()))


def shown_values(evaluation: Mapping[str, Any], best_by: str | None) -> dict[str, float]:
    """Return the few values of `evaluation` that are printed and plotted, starting with that which `best_by` names."""
    values = values_of(evaluation)
    names = [(best_by or "").removeprefix("-"), *(_GOAL_METRICS if "success" in values else values)]
    return dict([(name, values[name]) for name in dict.fromkeys(names) if name in values][:_MOST_SHOWN])


class _RewardTotal:
    def __init__(self) -> None:
        self.reward = 0.0

    def add(self, transition: Any) -> np.ndarray:
        self.reward += float(transition.default_reward.sum())
        return transition.default_reward
