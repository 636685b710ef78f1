"""A GRU over whole sequences, with its gradient written out.

On a CPU PyTorch records a dozen operations for each step, and works out the weights' gradient once for each. Here a
step back is three operations, and the weights get one matrix product.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def run_gru(gru: nn.GRU, inputs: Tensor, state: Tensor, starts: Tensor) -> Tensor:
    """Return the (T, N, hidden) outputs of a `gru` of one layer, whose memory is cleared where an episode `starts`."""
    gates = functional.linear(inputs, gru.weight_ih_l0, gru.bias_ih_l0).float()
    with torch.autocast(inputs.device.type, enabled=False):  # Rounding would add up from step to step.
        return _Recurrence.apply(gates, state, (~starts)[..., None].float(), gru.weight_hh_l0, gru.bias_hh_l0)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, from_inputs: Tensor, state: Tensor, kept: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size = state.shape[1]
        before, outputs, candidates = (state.new_empty(*kept.shape[:2], size) for _ in range(3))
        # Each step adds the memory's part to these. The first two thirds become the reset and the update gate.
        gates = torch.cat([from_inputs[..., : 2 * size], torch.zeros_like(before)], dim=2).add_(bias)
        columns = (gates, gates[..., : 2 * size], *gates.chunk(3, dim=2), from_inputs[..., 2 * size :])
        transposed = weight.T.contiguous()
        for sums, both, reset, update, recalled, given, keep, old, candidate, new in zip(
            *columns, kept, before, candidates, outputs
        ):
            sums.addmm_(torch.mul(state, keep, out=old), transposed)
            both.sigmoid_()
            torch.addcmul(given, reset, recalled, out=candidate).tanh_()
            state = torch.lerp(candidate, old, update, out=new)
        context.save_for_backward(gates, before, candidates, kept, weight)
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gates, before, candidates, kept, weight = context.saved_tensors
        reset, update, recalled = gates.chunk(3, dim=2)
        # How an output changes with the sum inside each gate. A step has only to scale these.
        by_candidate = (1 - update) * (1 - candidates.square())
        by_recalled = by_candidate * reset
        by_update = (before - candidates) * update * (1 - update)
        of_gates = torch.stack([by_recalled * recalled * (1 - reset), by_update, by_recalled], dim=2)
        totals, carried = torch.empty_like(before), torch.zeros_like(before[0])
        steps = zip(of_outputs, totals, of_gates, of_gates.flatten(2), update, kept)
        for given, total, split, joined, passed, keep in reversed(list(steps)):
            split.mul_(torch.add(given, carried, out=total)[:, None])
            carried = (total * passed).addmm_(joined, weight).mul_(keep)
        rows = of_gates.flatten(2).flatten(0, 1)
        of_weight, of_bias = rows.T @ before.flatten(0, 1), rows.sum(dim=0)
        torch.mul(by_candidate, totals, out=of_gates[:, :, 2])  # The inputs' part is not behind the reset gate.
        return of_gates.flatten(2), carried, None, of_weight, of_bias
