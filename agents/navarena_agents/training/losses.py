"""The losses of PPO (Schulman et al., 2017) and of imitation, and the side losses that both may add."""

import torch
from torch import Tensor
from torch.nn import functional

from navarena_agents.networks.distributions import Distribution
from navarena_agents.networks.network import Output
from navarena_agents.training.labels import UNKNOWN
from navarena_agents.training.recipe import PpoSettings, SideLosses
from navarena_agents.training.rollouts import Rollout

Losses = dict[str, Tensor]  # Each already has its weight.
_SETTING_OF_LABEL = {
    "categories": "categories",
    "colors": "colors",
    "room": "rooms",
    "next_room": "rooms",
    "goal": "goal",
    "goal_color": "goal",
}


def advantages_of(rollout: Rollout, settings: PpoSettings) -> Tensor:
    """Return the generalised advantage estimate of each step of `rollout`."""
    advantages = rollout.rewards + settings.gamma * rollout.next_values - rollout.values
    carried = settings.gamma * settings.gae_lambda * ~rollout.ended
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += carried[step] * advantages[step + 1]
    return advantages


def ppo_losses(
    actions: Distribution, output: Output, rollout: Rollout, advantages: Tensor, settings: PpoSettings
) -> tuple[Losses, Tensor]:
    """Return the losses of `output`, the network's present answer to `rollout`, and its KL from the old policy."""
    log_ratios = actions.log_chances(output.logits, rollout.actions)
    log_ratios = log_ratios - actions.log_chances(rollout.logits, rollout.actions)
    ratios, scaled = log_ratios.exp(), (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
    clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
    losses = {
        "policy": -torch.minimum(ratios * scaled, clipped * scaled).mean(),
        "value": settings.vf_coef * functional.mse_loss(output.values, rollout.values + advantages),
        "entropy": -settings.ent_coef * actions.entropy(output.logits).mean(),
    }
    return losses, (ratios - 1 - log_ratios).mean().detach()


def imitation_losses(actions: Distribution, output: Output, rollout: Rollout, inflection_weight: float) -> Losses:
    """Return how far `output` diverges from the oracle's advice in `rollout`.

    A step at which the oracle would change from the previous action counts `inflection_weight` times.
    """
    advice = rollout.advice
    assert advice is not None
    weights = torch.where(actions.inflections(advice, rollout.sequences.previous_actions), inflection_weight, 1.0)
    return {"imitation": (actions.imitation_errors(output.logits, advice) * weights).sum() / weights.sum()}


def side_losses(output: Output, rollout: Rollout, weights: SideLosses) -> Losses:
    """Return the losses, each times its one of `weights`, on what else `output` predicts about `rollout`."""
    losses = {}
    if weights.distance and output.distances is not None:
        known = rollout.distances.isfinite()
        errors = functional.smooth_l1_loss(
            output.distances, rollout.distances.where(known, 0).log1p(), reduction="none"
        )
        losses["distance"] = weights.distance * (errors * known).mean()
    if weights.progress and output.progress is not None:
        errors = (output.progress - rollout.labels["progress"].nan_to_num()).square()
        losses["progress"] = weights.progress * (errors * rollout.labels["progress"].isfinite()).mean()
    predictions = {"categories": output.cell_logits, **output.labels}
    for name, setting in _SETTING_OF_LABEL.items():
        weight, logits, labels = getattr(weights, setting), predictions.get(name), rollout.labels.get(name)
        if weight and logits is not None and labels is not None:
            losses[name] = weight * _label_loss(logits.flatten(0, 1), labels.flatten(0, 1).long(), weights.balance)
    return losses


def _label_loss(logits: Tensor, labels: Tensor, balance: float) -> Tensor:
    """The mean cross-entropy over the labels that are known."""
    weights, labels = (labels != UNKNOWN).float(), labels.clamp(min=0)
    entries = labels
    if labels.dim() == 3:  # Each cell predicts all of its pixels, so a small object counts by its share of the cell.
        (rows, columns), (height, width) = logits.shape[1:3], labels.shape[1:]
        cell_rows, cell_columns = torch.arange(height) * rows // height, torch.arange(width) * columns // width
        entries = (cell_rows[:, None] * columns + cell_columns).to(labels.device) * logits.shape[3] + labels
        if balance:
            weights *= labels.flatten().bincount(weights.flatten()).clamp(min=1).pow(-balance)[labels]
    log_chances = logits.float().log_softmax(dim=-1).flatten(1).gather(1, entries.reshape(len(logits), -1))
    return -(log_chances.flatten() * weights.flatten()).sum() / weights.sum().clamp(min=1e-6)
