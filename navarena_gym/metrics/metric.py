"""The one kind of metric, a function from a `Trajectory` to named numbers, and adapters for other projects' kinds."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import METRICS
from navarena_gym.metrics.packs import GROUND_TRUTH_NAMES, PREDICTION_NAMES, MetricDefinition
from navarena_gym.metrics.trajectory import Trajectory

MetricFunction = Callable[[Trajectory], Mapping[str, float]]


class Scores(NamedTuple):
    """What some metrics gave for one episode: the finite `values`, and the `errors` of the others, each by name."""

    values: dict[str, float]
    errors: dict[str, str]


def finite_scores(values: Mapping[str, float]) -> Scores:
    """Sort `values` into those that a mean can take and those that are NaN or infinite."""
    numbers = {str(name): float(value) for name, value in values.items()}
    errors = {name: f"it gave {value}" for name, value in numbers.items() if not math.isfinite(value)}
    return Scores({name: value for name, value in numbers.items() if name not in errors}, errors)


def compute_metrics(metrics: Mapping[str, MetricFunction], trajectory: Trajectory) -> Scores:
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


@dataclass(frozen=True)
class PackMetric:
    """An entry of a pack, as a function of a `Trajectory`. Packs know `time_step` as `dt`."""

    definition: MetricDefinition
    time_step: float

    def __call__(self, trajectory: Trajectory) -> dict[str, float]:
        """Return the entry's value for `trajectory`, under the entry's name."""
        return {self.definition.name: self.definition.compute(pack_inputs(trajectory, self.time_step)).value}


def pack_inputs(trajectory: Trajectory, time_step: float) -> dict[str, Any]:
    """Return all that a pack's metric can ask for, without what the episode does not have.

    Packs expect the floor to be the XY plane, so positions and headings are Z-up.
    """
    inputs = dict.fromkeys(PREDICTION_NAMES, _z_up(trajectory.positions)) | {
        "headings": np.remainder(trajectory.headings + 1.5 * math.pi, math.tau) - math.pi,
        "collisions": trajectory.collisions,
        "actions": trajectory.actions,
        "stopped": trajectory.stopped,
        "success_distance": trajectory.success_distance,
        "success_on_arrival": trajectory.success_on_arrival,
        "dt": time_step,
    }
    if trajectory.reference_locations is not None:
        inputs |= dict.fromkeys(GROUND_TRUTH_NAMES, _z_up(trajectory.reference_locations))
    if len(goals := trajectory.goals):
        nearest = goals[np.square(goals - trajectory.positions[-1]).sum(axis=1).argmin()]
        inputs |= {"goal": _z_up(nearest), "distances": trajectory.distances}
    return inputs


def _z_up(points: np.ndarray) -> np.ndarray:
    return points[..., [0, 2, 1]] * (1.0, -1.0, 1.0)


class RunMetrics:
    """The registered `compat.Metric`s of some `names`. Each reduces the episodes' metrics to one number."""

    def __init__(self, names: Iterable[str]) -> None:
        self._metrics = {name: METRICS.get(name)() for name in names}

    def update(self, episode_result: Mapping[str, Any]) -> None:
        """Show each metric `episode_result`: an episode's record, with its metrics at the top level."""
        for metric in self._metrics.values():
            try:
                metric.update(dict(episode_result))
            except KeyError:
                if episode_result["status"] != "failed":  # A failed episode may not have got as far as that value.
                    raise

    def compute(self) -> dict[str, float | None]:
        """Return each metric's value by name, with None for one that is not finite."""
        values = {name: float(metric.compute()) for name, metric in self._metrics.items()}
        return {name: value if math.isfinite(value) else None for name, value in values.items()}
