"""Applies saved tensors as layers. Every size comes from a tensor's shape, so no model is declared beforehand."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

Inputs = Mapping[str, Tensor]


class Weights:
    """The tensors under one prefix of a state_dict. `weights / "name"` gives those under a longer prefix.

    All views of one state_dict share `used`, the names that have been read.
    """

    def __init__(self, tensors: dict[str, Tensor], prefix: str = "", used: set[str] | None = None) -> None:
        self._tensors, self._prefix = tensors, prefix
        self._used = set() if used is None else used

    def __truediv__(self, name: str | int) -> "Weights":
        return Weights(self._tensors, f"{self._prefix}{name}.", self._used)

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._tensors

    def __getitem__(self, name: str) -> Tensor:
        self._used.add(self._prefix + name)
        return self._tensors[self._prefix + name]

    def children(self) -> list[str]:
        """Return the distinct first parts of the names under this prefix."""
        inner = (name.removeprefix(self._prefix) for name in self._tensors if name.startswith(self._prefix))
        return list(dict.fromkeys(name.partition(".")[0] for name in inner))

    def unused(self) -> list[str]:
        """Return the names in the whole state_dict that nothing has read."""
        return [name for name in self._tensors if name not in self._used]

    def linear(self, features: Tensor) -> Tensor:
        """Apply a linear layer, or a convolution of width 1, to the last axis of `features`."""
        return functional.linear(features, self["weight"].flatten(1), self["bias"])

    def convolve(self, maps: Tensor, stride: int = 1) -> Tensor:
        """Convolve `maps` with that `stride` and no bias. The kernel's shape gives the padding and the groups."""
        kernel = self["weight"]
        groups = maps.shape[1] // kernel.shape[1]
        return functional.conv2d(maps, kernel, stride=stride, padding=kernel.shape[-1] // 2, groups=groups)

    def normalize(self, maps: Tensor, groups: int) -> Tensor:
        """Apply batch normalisation to `maps` if statistics were saved, and otherwise that of so many `groups`."""
        if "running_mean" in self:
            return functional.batch_norm(maps, self["running_mean"], self["running_var"], self["weight"], self["bias"])
        return functional.group_norm(maps, groups, self["weight"], self["bias"])

    def recurrent_layers(self) -> nn.GRU | nn.LSTM:
        """Return the GRU or LSTM that these tensors are. It takes (steps, features), with no batch axis."""
        gate_rows, width = self["weight_hh_l0"].shape
        tensors = {name: self[name] for name in self.children()}
        layers = (nn.GRU if gate_rows == 3 * width else nn.LSTM)(
            self["weight_ih_l0"].shape[1],
            width,
            num_layers=sum(name.startswith("weight_hh") and not name.endswith("reverse") for name in tensors),
            bidirectional="weight_hh_l0_reverse" in self,
            device=self["weight_hh_l0"].device,
        )
        layers.load_state_dict(tensors)
        return layers.eval()


class Memory:
    """Recurrent layers together with their state, which are advanced one step at a time."""

    def __init__(self, weights: Weights) -> None:
        self._layers = weights.recurrent_layers()
        self.reset()

    def reset(self) -> None:
        """Set the state to zeros."""
        self._state = None

    def step(self, *inputs: Tensor) -> Tensor:
        """Advance by one step on the vectors `inputs`, joined in order, and return the top layer's output."""
        outputs, self._state = self._layers(torch.cat(inputs)[None], self._state)
        return outputs[0]


class PublishedNetwork(ABC):
    """A recurrent policy that plays one episode at a time.

    Attributes:
        env_id: The environment of its task.
        cameras: Which of `rgb` and `depth` it looks at.
        readings: The shape of each other observation that it takes, by key.
        id_count: How many words or object categories it has an embedding for, or 0 if it takes neither.
        action_count: How many actions it chooses from.
    """

    env_id: str
    cameras: tuple[str, ...]
    readings: dict[str, tuple[int, ...]]
    id_count = 0

    def __init__(self, weights: Weights) -> None:
        self._net, self._head = weights / "net", weights / "action_distribution.linear"
        self._memory = Memory(self._net / "state_encoder.rnn")
        self.action_count = len(self._head["bias"])

    def reset(self) -> None:
        """Forget the episode so far."""
        self._memory.reset()

    def step(self, inputs: Inputs, previous_action: int | None) -> Tensor:
        """Advance by one step, and return a logit for each action.

        `inputs` have no batch axis. Pictures have their channels first, and colours run to 1.
        """
        return self._head.linear(self._features(inputs, 0 if previous_action is None else previous_action + 1))

    @abstractmethod
    def _features(self, inputs: Inputs, action_row: int) -> Tensor:
        """Return what the logits are computed from. `action_row` is the previous action's row in its embedding."""
