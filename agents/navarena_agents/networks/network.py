"""What the trainer and the agent ask of a network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import torch
from gymnasium import spaces
from torch import Tensor, nn

from navarena_agents.networks.distributions import distribution_for
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import Protocol

# An untrained policy would stop after four steps, and so never meet a goal.
FIRST_STOP_LOGIT = -4.0

Columns = list[tuple[str, int]]  # Each run of a matrix's columns: a name, and how many there are.


class Sequences(NamedTuple):
    """T consecutive steps of N environments. An agent that is acting passes a T of 1.

    Attributes:
        observations: For each key, a tensor of shape (T, N, ...) with the observation's own type.
        previous_actions: (T, N), or (T, N, K) for vectors: the action that led to each observation. It is 0 where an
            episode starts.
        starts: (T, N), true where an observation is the first of its episode.
        state: (N, state_size), the memory from before the first step. It must be ignored where an episode starts.
    """

    observations: Mapping[str, Tensor]
    previous_actions: Tensor
    starts: Tensor
    state: Tensor


class Output(NamedTuple):
    """A network's answer to `Sequences`.

    Attributes:
        logits: (T, N, actions). For vectors of K numbers it is (T, N, 1 + 2K): the logit of stopping, the means, and
            the standard deviations before a softplus.
        values: (T, N), the expected return.
        state: (N, state_size), the memory after the last step.
        distances: (T, N), a guess at the geodesic distance to the goal, as log(1 + metres), for a side loss.
        cell_logits: (T, N, rows, columns, categories), what each cell of the colour picture shows, for a side loss.
        progress: (T, N), a guess at the share of the route that has been walked, for a side loss.
        labels: The logits of further side losses: `colors` for each cell, and `room`, `next_room`, `goal` and
            `goal_color` as (T, N, classes).
    """

    logits: Tensor
    values: Tensor
    state: Tensor
    distances: Tensor | None = None
    cell_logits: Tensor | None = None
    progress: Tensor | None = None
    labels: Mapping[str, Tensor] = {}


class Network(nn.Module, ABC):
    """A recurrent actor and critic that runs whole sequences in one call. A recipe's `network` names a subclass.

    Args:
        observation_space: One environment's. A subclass's further keywords come from the recipe's `network_args`.
        action_space: One environment's.

    Attributes:
        actions: The distribution that its logits describe. `actions.width` is their number.
        observation_keys: The observations that it reads. Only these must be present wherever it is evaluated.
        state_size: The length of its memory.
        reads_grids: Whether a pretrained encoder should give it each cell or token, and not their mean.

    Examples:
        >>> class Reflex(Network):
        ...     def __init__(self, observation_space, action_space):
        ...         super().__init__(observation_space, action_space)
        ...         self.layer = nn.Linear(2, int(action_space.n) + 1)
        ...
        ...     def forward(self, sequences):
        ...         outputs = self.layer(sequences.observations["gps"])
        ...         return Output(logits=outputs[..., 1:], values=outputs[..., 0], state=sequences.state)
        >>> network = Reflex(spaces.Dict(gps=spaces.Box(-9, 9, (2,))), spaces.Discrete(4))
        >>> starts = torch.zeros(5, 3, dtype=torch.bool)  # 5 steps of 3 environments.
        >>> network(Sequences({"gps": torch.zeros(5, 3, 2)}, starts.long(), starts, torch.zeros(3, 0))).logits.shape
        torch.Size([5, 3, 4])
    """

    reads_grids: ClassVar[bool] = False

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        super().__init__()
        self.actions = distribution_for(action_space)
        self.observation_keys = list(observation_space.spaces)
        self.state_size = 0

    @abstractmethod
    def forward(self, sequences: Sequences) -> Output:
        """Return the logits and values for every step of `sequences`, and the memory after the last."""

    @classmethod
    def arguments_from(cls, protocol: Protocol) -> dict[str, Any]:
        """Return the keywords that follow from the `protocol` that it is trained under. Its checkpoint keeps them."""
        return {}

    def best_actions(self, output: Output) -> Tensor:
        """Return the N actions to take after the last step of `output` when none is sampled: the likeliest."""
        return self.actions.best(output.logits[-1])

    def labelled_pixels(self, semantic: Tensor) -> Tensor:
        """Return the (B, height, width) ids that `cell_logits` divide into cells, for a batch of semantic pictures."""
        return semantic[:, ::2, ::2, 0]

    def named_columns(self) -> dict[str, Columns]:
        """Return, by their names, the weights that take in the observations, with what their columns stand for.

        When it is fine-tuned with other sensors, the columns of those that remain keep their values.
        """
        return {}

    def saved_tensors(self) -> dict[str, Tensor]:
        """Return what a checkpoint stores: the state dictionary, without the frozen encoders that load themselves."""
        frozen = tuple(f"{name}." for name, module in self.named_modules() if getattr(module, "loads_itself", False))
        return {name: tensor for name, tensor in self.state_dict().items() if not name.startswith(frozen)}


class DivergenceError(NavArenaError, FloatingPointError):
    """A policy's numbers are no longer finite."""


def require_finite(values: Tensor) -> None:
    """Raise `DivergenceError` if `values` hold NaN or infinity."""
    if not values.isfinite().all():
        raise DivergenceError("The policy's numbers are not finite: its training has diverged")


def check_output(network: nn.Module, inputs: object, output: Output | Tensor) -> None:
    """A forward hook that requires finite logits. Minus infinity is allowed, since it rules an action out."""
    require_finite((output if isinstance(output, Tensor) else output.logits).detach().amax(dim=-1))


def initial_state(network: Network, count: int, device: torch.device) -> Tensor:
    """Return an empty memory of `network` for `count` environments, on `device`."""
    return torch.zeros(count, network.state_size, device=device)
