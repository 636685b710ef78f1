"""What evaluating a bare trajectory gives."""

import json
import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class MetricResult:
    """One metric's value. A pack's function may return one.

    Args:
        name: The metric's name.
        value: Its value, which is NaN if it could not be computed.
        unit: The value's unit.
        passed: Whether the value reached the threshold, if there was one.
        threshold: That threshold.
        metadata: Anything else, such as the `error` that prevented a value.
    """

    name: str
    value: float
    unit: str = ""
    passed: bool | None = None
    threshold: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __float__(self) -> float:
        """RoboMetrics accepts another library's result only as a number."""
        return float(self.value)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as strict JSON values, in which a value that is not finite is None."""
        if math.isfinite(self.value):
            return dict(vars(self))
        note = {"value_serialization": {"original": str(self.value), "json_value": None}}
        return vars(self) | {"value": None, "metadata": self.metadata | note}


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


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")
