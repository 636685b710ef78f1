"""The losses of PPO (Schulman et al., 2017) and of imitation, and the side losses that both may add."""

import torch
from torch import Tensor
from torch.nn import functional

from navarena_agents.networks.network import Output
from navarena_agents.training.recipe import PpoSettings, SideLosses
from navarena_agents.training.rollouts import Rollout

Losses = dict[str, Tensor]  # Each already has its weight.


def advantages_of(rollout: Rollout, settings: PpoSettings) -> Tensor:
    """Return the generalised advantage estimate of each step of `rollout`."""
    advantages = rollout.rewards + settings.gamma * rollout.next_values - rollout.values
    carried = settings.gamma * settings.gae_lambda * ~rollout.ended
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += carried[step] * advantages[step + 1]
    return advantages


def ppo_losses(output: Output, rollout: Rollout, advantages: Tensor, settings: PpoSettings) -> tuple[Losses, Tensor]:
    """Return the losses of `output`, the network's present answer to `rollout`, and its KL from the old policy."""
    log_chances, old = output.logits.log_softmax(dim=2), rollout.logits.log_softmax(dim=2)
    log_ratios = (log_chances - old).take_along_dim(rollout.actions[..., None], dim=2)[..., 0]
    ratios, scaled = log_ratios.exp(), (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
    clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
    losses = {
        "policy": -torch.minimum(ratios * scaled, clipped * scaled).mean(),
        "value": settings.vf_coef * functional.mse_loss(output.values, rollout.values + advantages),
        "entropy": settings.ent_coef * (log_chances.exp() * log_chances).sum(dim=2).mean(),
    }
    return losses, (ratios - 1 - log_ratios).mean().detach()


def imitation_losses(output: Output, rollout: Rollout, inflection_weight: float) -> Losses:
    """Return the cross-entropy of `output` with the oracle's actions in `rollout`.

    A step at which the oracle would change from the previous action counts `inflection_weight` times.
    """
    advice = rollout.oracle_actions
    assert advice is not None
    errors = functional.cross_entropy(output.logits.flatten(0, 1), advice.flatten(), reduction="none")
    weights = torch.where(advice != rollout.sequences.previous_actions, inflection_weight, 1.0).flatten()
    return {"imitation": (errors * weights).sum() / weights.sum()}


def side_losses(output: Output, rollout: Rollout, weights: SideLosses) -> Losses:
    """Return the losses, each times its one of `weights`, on what else `output` predicts about `rollout`."""
    losses = {}
    if weights.distance and output.distances is not None:
        known = rollout.distances.isfinite()
        errors = functional.smooth_l1_loss(
            output.distances, rollout.distances.where(known, 0).log1p(), reduction="none"
        )
        losses["distance"] = weights.distance * (errors * known).mean()
    if weights.categories and output.cell_logits is not None and rollout.categories is not None:
        losses["categories"] = weights.categories * _category_loss(output.cell_logits, rollout.categories)
    return losses


def _category_loss(cell_logits: Tensor, categories: Tensor) -> Tensor:
    """Each cell predicts all of its pixels, so a small object counts by its share of the cell."""
    logits, pixels = cell_logits.flatten(0, 1), categories.flatten(0, 1)
    (rows, columns), (height, width) = logits.shape[1:3], pixels.shape[1:]
    cell_rows, cell_columns = torch.arange(height) * rows // height, torch.arange(width) * columns // width
    cells = (cell_rows[:, None] * columns + cell_columns).to(pixels.device)
    entries = (cells * logits.shape[3] + pixels).flatten(1)
    return -logits.log_softmax(dim=3).flatten(1).gather(1, entries).mean()
