"""What a network's `logits` mean: a choice among discrete actions, or a stop or else a vector."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor
from torch.nn import functional

from navarena_gym.core.errors import SettingError

# Imitation would otherwise leave PPO nothing to explore with. It is in the action's own units.
_LEAST_DEVIATION = 0.05


class Categorical:
    """Discrete actions, with a logit for each. `width` is the number of logits, and `size` that of `features`."""

    def __init__(self, space: spaces.Discrete) -> None:
        self.width = self.size = int(space.n)

    def blank(self, count: int) -> np.ndarray:
        """Return what stands for the previous action of `count` episodes that are starting."""
        return np.zeros(count, np.int64)

    def features(self, actions: Tensor) -> Tensor:
        """Return `actions` as an input for a network."""
        return functional.one_hot(actions, self.size).float()

    def best(self, logits: Tensor) -> Tensor:
        """Return the likeliest action for each row of `logits`."""
        return logits.argmax(dim=-1)

    def sample(self, logits: Tensor, noise: Tensor | None = None) -> Tensor:
        """Draw an action for each row of `logits`, as `torch.multinomial` would. Any `noise` is exponential."""
        return (logits.softmax(dim=1) / (torch.empty_like(logits).exponential_() if noise is None else noise)).argmax(1)

    def clipped(self, actions: Tensor) -> Tensor:
        """Return sampled `actions` as the environment takes them."""
        return actions

    def log_chances(self, logits: Tensor, actions: Tensor) -> Tensor:
        """Return the logarithm of the probability of each of `actions`."""
        return logits.log_softmax(dim=-1).take_along_dim(actions[..., None], dim=-1)[..., 0]

    def entropy(self, logits: Tensor) -> Tensor:
        """Return the entropy of each row of `logits`."""
        log_chances = logits.log_softmax(dim=-1)
        return -(log_chances.exp() * log_chances).sum(dim=-1)

    def imitation_errors(self, logits: Tensor, advice: Tensor) -> Tensor:
        """Return how far each row of `logits` diverges from the oracle's distribution, `advice`."""
        errors = functional.cross_entropy(logits.flatten(0, -2), advice.flatten(0, -2), reduction="none")
        return errors.view(advice.shape[:-1]) - torch.special.entr(advice).sum(dim=-1)

    def inflections(self, advice: Tensor, previous_actions: Tensor) -> Tensor:
        """Return where the oracle would do something else than was done a step before."""
        return advice.argmax(dim=-1) != previous_actions


class StopOrGaussian:
    """Vectors of `size` numbers, of which all zeros stop. It has the methods of `Categorical`.

    A Gaussian alone would hardly ever draw a vector small enough to stop. So the logits are that of stopping, then the
    means, and then the standard deviations before a softplus.
    """

    def __init__(self, space: spaces.Box) -> None:
        self.size, self.width = len(space.low), 1 + 2 * len(space.low)
        self._low, self._high = space.low.tolist(), space.high.tolist()

    def blank(self, count: int) -> np.ndarray:
        return np.zeros((count, self.size), np.float32)

    def features(self, actions: Tensor) -> Tensor:
        return actions

    def best(self, logits: Tensor) -> Tensor:
        return self.clipped(logits[..., 1 : 1 + self.size] * (logits[..., :1] <= 0))

    def sample(self, logits: Tensor, noise: Tensor | None = None) -> Tensor:
        """Any `noise` is standard normal, with a column for the stop and one for each number."""
        stop, means, deviations = self._parts(logits)
        noise = torch.randn_like(logits[:, : 1 + self.size]) if noise is None else noise
        goes_on = torch.special.ndtr(noise[:, 0]) >= stop.sigmoid()
        return (means + deviations * noise[:, 1:]) * goes_on[:, None]

    def clipped(self, actions: Tensor) -> Tensor:
        return actions.maximum(actions.new_tensor(self._low)).minimum(actions.new_tensor(self._high))

    def log_chances(self, logits: Tensor, actions: Tensor) -> Tensor:
        """The density of a vector lacks its constant factor, which cancels in a ratio."""
        stop, means, deviations = self._parts(logits)
        densities = -(((actions - means) / deviations).square() / 2 + deviations.log()).sum(dim=-1)
        return torch.where(actions.any(dim=-1), functional.logsigmoid(-stop) + densities, functional.logsigmoid(stop))

    def entropy(self, logits: Tensor) -> Tensor:
        stop, means, deviations = self._parts(logits)
        of_vectors = torch.distributions.Normal(means, deviations, validate_args=False).entropy().sum(dim=-1)
        return functional.binary_cross_entropy_with_logits(stop, stop.sigmoid(), reduction="none") + of_vectors

    def imitation_errors(self, logits: Tensor, advice: Tensor) -> Tensor:
        """The means are fitted apart from the deviations, or the network could shrug off a hard step as noise."""
        stop, means, deviations = self._parts(logits)
        goes_on = advice.any(dim=-1)
        errors = functional.smooth_l1_loss(means, advice, reduction="none", beta=0.1)
        errors = errors + (deviations - (means.detach() - advice).abs()).square()
        of_stop = functional.binary_cross_entropy_with_logits(stop, (~goes_on).float(), reduction="none")
        return of_stop + errors.sum(dim=-1) * goes_on

    def inflections(self, advice: Tensor, previous_actions: Tensor) -> Tensor:
        return advice.any(dim=-1) != previous_actions.any(dim=-1)

    def _parts(self, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        stop, means, spreads = logits.split([1, self.size, self.size], dim=-1)
        return stop[..., 0], means, _LEAST_DEVIATION + functional.softplus(spreads)


Distribution = Categorical | StopOrGaussian


def distribution_for(space: spaces.Space[Any]) -> Distribution:
    """Return the distribution over the actions of `space`."""
    if isinstance(space, spaces.Discrete):
        return Categorical(space)
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        return StopOrGaussian(space)
    raise SettingError(f"A `network` gives discrete actions or vectors, and not those of {space}")
