"""What evaluating a bare trajectory gives."""

import json
import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class MetricResult:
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
        if math.isfinite(self.value):
            return dict(vars(self))
        note = {"value_serialization": {"original": str(self.value), "json_value": None}}
        return vars(self) | {"value": None, "metadata": self.metadata | note}


@dataclass(frozen=True)
class EvaluationResult:
    results: list[MetricResult]
    metadata: dict[str, Any]

    @property
    def passed(self) -> bool | None:
        """None unless every metric has a threshold."""
        verdicts = [result.passed for result in self.results]
        return None if None in verdicts else all(verdicts)

    def to_dict(self) -> dict[str, Any]:
        """In RoboMetrics' schema 1, so that its `compare` and `report` read it."""
        summary = {"metric_count": len(self.results), "passed": self.passed}
        results = [result.to_dict() for result in self.results]
        return {"schema_version": "1", "results": results, "summary": summary, "metadata": self.metadata}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, default=str)

    def to_markdown(self) -> str:
        rows = [("Metric", "Value", "Unit", "Passed", "Threshold"), ("---",) * 5]
        for result in self.results:
            verdict = ("-", "-") if result.threshold is None else (str(result.passed), f"{result.threshold:.6g}")
            rows.append((result.name.replace("_", " ").title(), f"{result.value:.6g}", result.unit or "-", *verdict))
        return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")
