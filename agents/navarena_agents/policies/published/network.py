"""What the published networks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from torch import Tensor

from navarena_agents.policies.published.weights import Memory, Weights

Inputs = Mapping[str, Tensor]


class Network(ABC):
    """A recurrent policy that plays one episode at a time.

    Args:
        weights: Its state_dict, with `net` and `action_distribution` at the top.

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

        Args:
            inputs: The observation, with no batch axis. Pictures have their channels first, and colours run to 1.
            previous_action: The index of the logit that was last chosen, or None at the start of an episode.
        """
        return self._head.linear(self._features(inputs, 0 if previous_action is None else previous_action + 1))

    @abstractmethod
    def _features(self, inputs: Inputs, action_row: int) -> Tensor:
        """Return what the logits are computed from. `action_row` is the previous action's row in its embedding."""
