"""Applies a registry's metrics to a bare trajectory."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_number
from navarena_gym.metrics.packs import (
    GLOBAL_REGISTRY,
    GROUND_TRUTH_NAMES,
    PREDICTION_NAMES,
    MetricDefinition,
    MetricRegistry,
    MetricResult,
)


@dataclass(frozen=True)
class EvaluationResult:
    """What `Evaluator.evaluate` gives.

    Args:
        results: A result for each metric.
        metadata: The names of the `selected_metrics` and of the `skipped_metrics`.
    """

    results: list[MetricResult]
    metadata: dict[str, Any]

    @property
    def passed(self) -> bool | None:
        """Whether every metric reached its threshold, or None if any has none."""
        verdicts = [result.passed for result in self.results]
        return None if None in verdicts else all(verdicts)

    def to_dict(self) -> dict[str, Any]:
        """Return the results in RoboMetrics' schema 1, which its `compare` and `report` read."""
        summary = {"metric_count": len(self.results), "passed": self.passed}
        results = [result.to_dict() for result in self.results]
        return {"schema_version": "1", "results": results, "summary": summary, "metadata": self.metadata}

    def to_json(self) -> str:
        """Return `to_dict()` as JSON."""
        return json.dumps(self.to_dict(), indent=2, default=str)

    def to_markdown(self) -> str:
        """Return the results as a Markdown table."""
        rows = [("Metric", "Value", "Unit", "Passed", "Threshold"), ("---",) * 5]
        for result in self.results:
            verdict = ("-", "-") if result.threshold is None else (str(result.passed), f"{result.threshold:.6g}")
            rows.append((result.name.replace("_", " ").title(), f"{result.value:.6g}", result.unit or "-", *verdict))
        return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


class Evaluator:
    """Applies the metrics of packs to a bare trajectory, as RoboMetrics' evaluator does.

    Args:
        metric_registry: The metrics, or None for those that `load_pack` registers by default.

    Examples:
        >>> path = [[0, 0], [1, 0], [1, 1]]
        >>> Evaluator().evaluate(prediction=path, ground_truth=path, metrics="ndtw").results[0].value
        1.0
    """

    def __init__(self, metric_registry: MetricRegistry | None = None) -> None:
        self._registry = metric_registry or GLOBAL_REGISTRY

    def evaluate(
        self,
        *,
        prediction: Any = None,
        ground_truth: Any = None,
        metrics: str | Sequence[str] | None = "all",
        categories: str | Sequence[str] | None = None,
        thresholds: Mapping[str, float] | None = None,
        metric_kwargs: Mapping[str, Mapping[str, Any]] | None = None,
        **named_inputs: Any,
    ) -> EvaluationResult:
        """Compute metrics. One that raises an error, or that was named and lacks an input, gives NaN.

        Args:
            prediction: The path that was taken, as points of 2 or 3 numbers.
            ground_truth: The path to compare it with.
            metrics: The names of the metrics, or `all` for every one whose inputs are given.
            categories: With `all`, the categories to keep to.
            thresholds: The value that each metric must reach to pass, by name.
            metric_kwargs: More keywords for each metric, by name.
            **named_inputs: Any other inputs that metrics ask for.

        Returns:
            A result for each metric.

        Raises:
            SettingError: If a path or a name is at fault, or no metric has its inputs.
        """
        inputs = dict.fromkeys(PREDICTION_NAMES, _path("prediction", prediction))
        inputs |= dict.fromkeys(GROUND_TRUTH_NAMES, _path("ground_truth", ground_truth))
        inputs = {name: value for name, value in [*inputs.items(), *named_inputs.items()] if value is not None}
        limits = {self._registry.get(name).name: limit for name, limit in (thresholds or {}).items()}
        for name, limit in limits.items():
            check_number(f"the threshold of {name}", limit, above=-math.inf)
        extras = {self._registry.get(name).name: arguments for name, arguments in (metric_kwargs or {}).items()}

        chosen, skipped = self._select(metrics, categories, inputs)
        results = [
            _judged(_compute(one, inputs, extras.get(one.name, {})), one, limits.get(one.name)) for one in chosen
        ]
        return EvaluationResult(results, {"selected_metrics": [one.name for one in chosen], "skipped_metrics": skipped})

    def _select(
        self, metrics: Any, categories: Any, inputs: dict[str, Any]
    ) -> tuple[list[MetricDefinition], list[str]]:
        if metrics not in ("all", None):
            return list({one.name: one for one in map(self._registry.get, _as_list(metrics))}.values()), []
        wanted = [name.lower() for name in _as_list(categories or self._registry.categories())]
        for name in wanted:
            check_choice("category", name, map(str.lower, self._registry.categories()))
        candidates = [one for one in self._registry.list_metrics() if one.category.lower() in wanted]
        skipped = [one.name for one in candidates if one.why_unfit(inputs)]
        if len(skipped) == len(candidates):
            raise SettingError(f"No metric can be computed from the inputs given: {', '.join(inputs) or 'none'}")
        return [one for one in candidates if one.name not in skipped], skipped


def _as_list(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _path(name: str, points: Any) -> np.ndarray | None:
    if points is None:
        return None
    try:
        path = np.array(points, float)
    except (ValueError, TypeError):
        path = np.empty(0)
    if path.ndim not in (2, 3) or path.shape[-1] not in (2, 3) or not path.size or not np.isfinite(path).all():
        raise SettingError(f"{name} must be one or more finite points of 2 or 3 numbers, not {points!r:.80}")
    return path


def _compute(definition: MetricDefinition, inputs: dict[str, Any], extras: Mapping[str, Any]) -> MetricResult:
    try:
        if reason := definition.why_unfit(inputs):
            return MetricResult(definition.name, math.nan, metadata={"error": reason})
        return definition.compute(inputs, extras)
    except Exception as error:
        return MetricResult(
            definition.name, math.nan, metadata={"error": str(error), "error_type": type(error).__name__}
        )


def _judged(result: MetricResult, definition: MetricDefinition, threshold: float | None) -> MetricResult:
    passed = None
    if threshold is not None and "error" not in result.metadata:
        beats = result.value >= threshold if definition.higher_is_better else result.value <= threshold
        passed = math.isfinite(result.value) and beats
    about = {
        key: getattr(definition, key)
        for key in ("category", "description", "reference", "is_novel", "higher_is_better")
    }
    unit = result.unit or definition.unit
    return dataclasses.replace(result, unit=unit, passed=passed, threshold=threshold, metadata=about | result.metadata)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")
