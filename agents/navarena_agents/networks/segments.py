"""Cuts sequences where episodes start, so that a recurrent layer runs them all in one call."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from navarena_agents.networks.recurrence import run_gru


class Segments:
    """The stretches of (T, N) steps that lie within one episode, longest first.

    `starts` is true where an episode starts, and `first_steps` has each segment's first index among the T times N.
    """

    def __init__(self, starts: Tensor) -> None:
        self._shape = steps, count = starts.shape
        self._starts = starts
        if steps == 1:
            self.first_steps = torch.arange(count, device=starts.device)
            return
        begins = starts.T.clone()
        begins[:, 0] = True
        positions = begins.flatten().nonzero()[:, 0]  # Counted environment by environment.
        lengths, order = torch.diff(positions, append=positions.new_tensor([steps * count])).sort(descending=True)
        times, self._envs = positions[order] % steps, positions[order] // steps
        self.first_steps = times * count + self._envs
        offsets = torch.arange(int(lengths[0]), device=starts.device)[:, None]
        self._inside = offsets < lengths  # (longest, S)
        self._to_packed = (self.first_steps + offsets * count)[self._inside]
        self._from_packed = self._to_packed.argsort()

    def run(self, gru: nn.GRU, inputs: Tensor, state: Tensor) -> Tensor:
        """Run a GRU of one layer, clearing its memory wherever an episode starts.

        `inputs` and the result have T times N rows, and the result's last N are the next `state`.
        """
        if self._shape[0] > 1 and inputs.is_cpu and gru.bias:
            return run_gru(gru, inputs.unflatten(0, self._shape), state, self._starts).flatten(0, 1)
        with torch.autocast(inputs.device.type, enabled=False):  # Rounding would add up from step to step.
            return self._run(gru, inputs.float(), state * ~self._starts[0, :, None])

    def _run(self, gru: nn.GRU, inputs: Tensor, state: Tensor) -> Tensor:
        if self._shape[0] == 1:
            return gru(inputs[None], state[None])[0][0]
        continues = self.first_steps < self._shape[1]
        packed = PackedSequence(inputs[self._to_packed], self._inside.sum(dim=1).cpu())
        return gru(packed, (state[self._envs] * continues[:, None])[None])[0].data[self._from_packed]

    def group(self, rows: Tensor) -> Tensor:
        """Turn (T times N, ...) rows into (S, longest, ...), padded with zeros."""
        if self._shape[0] == 1:
            return rows[:, None]
        padded = rows.new_zeros(*self._inside.shape, *rows.shape[1:])
        padded[self._inside] = rows[self._to_packed]
        return padded.transpose(0, 1)

    def spread(self, rows: Tensor) -> Tensor:
        """Repeat each of (S, ...) rows for every step of its segment, as (T times N, ...)."""
        return rows if self._shape[0] == 1 else rows[self._inside.nonzero()[self._from_packed, 1]]

    def ungroup(self, groups: Tensor) -> Tensor:
        """Undo `group`."""
        return groups[:, 0] if self._shape[0] == 1 else groups.transpose(0, 1)[self._inside][self._from_packed]
