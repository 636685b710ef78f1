"""Where an agent has been, reckoned from its own waypoints. It needs no odometry, and misses any slide along a wall."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from navarena_gym.core.waypoints import DISTANCES, HEADINGS, WAYPOINTS

_LENGTH = 16  # Earlier positions that are kept.
_NOWHERE = 1e3
_SAME_PLACE = 0.6  # Metres.


class Reckoning(NamedTuple):
    """What a `Trail` knows at each of B steps.

    Attributes:
        by_heading: (B, headings, `Trail.heading_features`): how near each end is to an earlier position, and the way
            that the heading points, seen from the start.
        moves: (B, `Trail.move_features`): the last move, and how many there have been.
        state: (N, `Trail.state_size`), after the last step. Its last column counts the episode's moves.
    """

    by_heading: Tensor
    moves: Tensor
    state: Tensor


class Trail(nn.Module):
    """Keeps the latest positions in the agent's own frame, as (ahead, left)."""

    state_size, heading_features, move_features = 2 * _LENGTH + 2, len(DISTANCES) + 2, 5
    waypoints: Tensor
    ends: Tensor

    def __init__(self) -> None:
        super().__init__()
        waypoints = torch.tensor(WAYPOINTS, dtype=torch.float32)
        angles, distances = waypoints.T
        self.register_buffer("waypoints", waypoints, persistent=False)
        self.register_buffer("ends", torch.stack([angles.cos(), angles.sin()], dim=1) * distances[:, None], False)

    def forward(self, actions: Tensor, starts: Tensor, state: Tensor) -> Reckoning:
        """Follow the (T, N) `actions` that led to each step, from `state`."""
        angles, distances = self.waypoints[actions].unbind(2)
        blank = torch.cat([state.new_full((2 * _LENGTH,), _NOWHERE), state.new_zeros(2)])
        states = []
        for angle, distance, start in zip(angles[..., None], distances[..., None], starts[..., None]):
            ahead, left = nn.functional.pad(state[:, :-2].unflatten(1, (2, -1)), (1, -1)).unbind(1)
            cosine, sine = angle.cos(), angle.sin()
            moved = [cosine * ahead + sine * left - distance, cosine * left - sine * ahead]
            state = torch.where(start, blank, torch.cat([*moved, state[:, -2:-1] + angle, state[:, -1:] + 1], dim=1))
            states.append(state)
        rows = torch.cat(states)
        yaws = rows[:, -2:-1] + self.waypoints[1 :: len(DISTANCES), 0]
        nearness = (-self._gaps(rows).amin(dim=2)).exp().unflatten(1, (len(HEADINGS), -1))
        walked = ~starts
        moves = torch.stack([angles.cos() * walked, angles.sin() * walked, distances, starts.float()], dim=2)
        return Reckoning(
            by_heading=torch.cat([2 * nearness, yaws.cos()[..., None], yaws.sin()[..., None]], dim=2),
            moves=torch.cat([moves.flatten(0, 1), rows[:, -1:].log1p()], dim=1),
            state=state,
        )

    def visits(self, state: Tensor) -> Tensor:
        """Return (N, moves): about how often the agent has already stood where each move ends."""
        return (-(self._gaps(state) / _SAME_PLACE).square()).exp().sum(dim=2)

    def _gaps(self, state: Tensor) -> Tensor:
        """(N, moves, positions): the metres from the end of each move to each earlier position."""
        ahead, left = state[:, None, :-2].chunk(2, dim=2)
        return torch.hypot(ahead - self.ends[1:, :1], left - self.ends[1:, 1:])
