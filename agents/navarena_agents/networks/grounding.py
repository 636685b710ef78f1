"""Ties the goal that an instruction names to the cells of a picture that show it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from navarena_gym.scenes.houses.categories import FURNITURE

# The colours that the generated instructions name. Label 0 is anything else.
COLORS = ("", *sorted({paint.word for kind in FURNITURE.values() for paint in kind.main if paint.word}))
GOAL_WORDS = 10  # An instruction names its goal among this many last tokens.


class GoalReader(nn.Module):
    """Predicts the category and the colour of an instruction's goal, from its last words.

    Args:
        width: The number of features of a word.
        categories: The number of categories.
    """

    def __init__(self, width: int, categories: int) -> None:
        super().__init__()
        self.weights = nn.Linear(width, 1)
        self.category, self.color = nn.Linear(width, categories), nn.Linear(width, len(COLORS))

    def forward(self, words: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of both, for (S, L, width) `words` that each have `after` others after them."""
        weights = self.weights(words).masked_fill(((after < 0) | (after >= GOAL_WORDS))[..., None], -torch.inf)
        goal = (weights.softmax(dim=1) * words).sum(dim=1)
        return self.category(goal), self.color(goal)


def chances(logits: Tensor) -> Tensor:
    """Probabilities to act on. No gradient flows back, so the side losses alone decide what a label means."""
    return logits.detach().float().softmax(dim=-1)


def match(cells: Tensor, wanted: Tensor) -> Tensor:
    """Return the chance that each of (B, ..., labels) `cells` has the label of its row of (B, labels) `wanted`."""
    return (wanted[:, None] @ cells.flatten(1, -2).transpose(1, 2)).reshape(cells.shape[:-1])


def goal_matches(shown: Tensor, labels: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Return the chance that each cell has the goal's category, and that it has its colour too.

    Args:
        shown: (B, ..., categories), the chances of each cell.
        labels: The logits of `colors`, `goal` and `goal_color`.
    """
    by_category = match(shown, chances(labels["goal"]))
    by_color = match(chances(labels["colors"]), chances(labels["goal_color"]))
    return by_category, by_category * by_color.view_as(by_category)
