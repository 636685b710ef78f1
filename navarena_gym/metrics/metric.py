"""The one kind of metric: a function from a `Trajectory` to named numbers."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from navarena_gym.core.errors import SettingError
from navarena_gym.metrics.trajectory import Trajectory

Metric = Callable[[Trajectory], Mapping[str, float]]


class Scores(NamedTuple):
    """What some metrics gave for one episode.

    Args:
        values: The finite numbers, by name.
        errors: Why each of the others has no value, by name.
    """

    values: dict[str, float]
    errors: dict[str, str]


def finite_scores(values: Mapping[str, float]) -> Scores:
    """Sort `values` into those that a mean can take and those that are NaN or infinite."""
    numbers = {str(name): float(value) for name, value in values.items()}
    errors = {name: f"it gave {value}" for name, value in numbers.items() if not math.isfinite(value)}
    return Scores({name: value for name, value in numbers.items() if name not in errors}, errors)


def compute_metrics(metrics: Mapping[str, Metric], trajectory: Trajectory) -> Scores:
    """Apply users' metrics to an episode. One that fails costs only its own values.

    Args:
        metrics: The functions, each by the name under which to report its failure.
        trajectory: The episode. Each function gets a copy, which it may change.

    Raises:
        SettingError: If two of them give a value of the same name.
    """
    scores = Scores({}, {})
    for name, metric in metrics.items():
        try:
            answer = metric(copy.deepcopy(trajectory))
            if not isinstance(answer, Mapping):
                raise TypeError(f"it must return a dictionary of numbers by name, not {answer!r:.80}")
            own = finite_scores(answer)
        except (Exception, SystemExit) as error:
            own = Scores({}, {name: str(error) or repr(error)})
        if repeated := sorted(own.values.keys() & scores.values.keys()):
            raise SettingError(f"Two metrics give a value called {', '.join(repeated)}")
        scores.values.update(own.values)
        scores.errors.update(own.errors)
    return scores
