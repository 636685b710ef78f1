"""Muon (Jordan et al., 2024), which learns in fewer updates than Adam by making each matrix's update orthogonal.

`torch.optim.Muon` takes no convolution, and always works in bfloat16, which a CPU without it emulates slowly.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from navarena_agents.networks.devices import has_bfloat16

_NARROWEST = 32  # A thinner matrix is an input or output layer, which Adam trains better.
_MOMENTUM = 0.92
_ADAMS_SIZE = 0.2  # The usual root mean square of Adam's update. Matching it lets one rate serve both.
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.AdamW):
    """Trains a module's matrices and convolutions by Muon, and its other weights by AdamW, at one rate.

    Args:
        module: Its weights that require gradients are trained. `step` uses up the gradients of the matrices.
        lr: The learning rate.
        weight_decay: That of the matrices. The other weights have none.
    """

    def __init__(self, module: nn.Module, lr: float = 3e-3, weight_decay: float = 0.05) -> None:
        tables = {id(part.weight) for part in module.modules() if isinstance(part, nn.Embedding)}
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for weight in filter(lambda one: one.requires_grad, module.parameters()):
            is_matrix = weight.dim() > 1 and min(len(weight), weight[0].numel()) >= _NARROWEST
            (matrices if is_matrix and id(weight) not in tables else others).append(weight)
        groups = [{"params": others, "weight_decay": 0.0}, {"params": matrices, "weight_decay": weight_decay}]
        super().__init__(groups, lr, betas=(0.9, 0.99), foreach=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[1]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):  # AdamW loads no state that lacks a step.
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            update = _orthogonalised(weight.grad.lerp(state["momentum"], _MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * _ADAMS_SIZE * math.sqrt(max(update.shape)))
            weight.grad = None  # So that AdamW passes over it.
        return super().step(closure)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by Newton and Schulz's iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    if has_bfloat16(matrix.device):
        matrix = matrix.bfloat16()
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
