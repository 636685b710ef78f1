"""Evaluates checkpoints during training."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from navarena_agents.networks.network import DivergenceError
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.core.errors import NavArenaError

# One entry of a run's history, as `training.json` stores it.
Evaluation = dict[str, Any]

REWARD = "reward"
GOAL_METRICS = ("success", "spl")


def evaluate_checkpoint(path: Path, split: str | None, episode_count: int, device: torch.device) -> Evaluation:
    """Run a checkpoint through the same agent as `navarena eval`, on episodes that are spread over a split.

    The result has the mean total `reward` and the mean `metrics`, and repeats `success` and `spl` beside them.
    """
    total = _RewardTotal()
    arguments: dict[str, Any] = {"split": split, "reward_fn": total.add}
    if ranges := Checkpoint(path).randomized:
        arguments["randomize"] = ranges
    settings = RunSettings(
        None, "PPO", arguments, {"device": str(device)}, str(path), trust_checkpoint=True, num_episodes=episode_count
    )
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        run = Run(settings)
        episodes = run.env.episodes[:: math.ceil(len(run.env.episodes) / episode_count)]
        records = run.records(episodes)
        run.release()
    if failed := [record for record in records if record["status"] != "ok"]:
        if DivergenceError.__name__ in failed[0]["error"]:
            raise DivergenceError
        raise NavArenaError(f"The policy failed in evaluation, so training stopped: {failed[0]['error']}")
    scores = [record["metrics"] for record in records]  # A metric is absent where it was not finite.
    names = dict.fromkeys(name for score in scores for name in score)
    metrics = {name: float(np.mean([score[name] for score in scores if name in score])) for name in names}
    goal_metrics = {name: metrics[name] for name in GOAL_METRICS if name in metrics}
    return {**goal_metrics, REWARD: total.reward / len(records), "metrics": metrics}


class _RewardTotal:
    def __init__(self) -> None:
        self.reward = 0.0

    def add(self, transition: Any) -> np.ndarray:
        self.reward += float(transition.default_reward.sum())
        return transition.default_reward
