"""Means with 95% intervals, over a run and over each of its tiers."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from navarena_gym.benchmark.records import Record

REPORTED_APART = "new_house"  # The graded score is over the other three tiers.

_Z = statistics.NormalDist().inv_cdf(0.975)
_RATES = ("success", "oracle_success")
_FRACTIONS = ("spl", "soft_spl", "ndtw", "sdtw", "ndtw_exact")


class Summary:
    """Keeps only what means need, so that a long run's trajectories do not pile up in memory."""

    def __init__(self) -> None:
        self._rows: list[Record] = []

    def add(self, record: Record) -> None:
        self._rows.append({key: record[key] for key in ("tier", "status", "metrics", "unreachable", "zero_length")})

    def as_json(self) -> dict[str, Any]:
        tiers = dict.fromkeys(row["tier"] for row in self._rows if row["tier"])
        by_tier = {tier: _summarize([row for row in self._rows if row["tier"] == tier]) for tier in tiers}
        counted = [row for row in self._rows if row["tier"] != REPORTED_APART] or self._rows
        return {**_summarize(counted), "tiers": by_tier}


def _summarize(rows: Sequence[Record]) -> dict[str, Any]:
    names = dict.fromkeys(name for row in rows for name in row["metrics"])
    return {
        "episodes": len(rows),
        "failed_episodes": sum(row["status"] == "failed" for row in rows),
        "unreachable_episodes": sum(row["unreachable"] for row in rows),
        "zero_length_episodes": sum(row["zero_length"] for row in rows),
        "metrics": {
            name: estimate(name, [row["metrics"][name] for row in rows if name in row["metrics"]]) for name in names
        },
    }


def estimate(name: str, values: Sequence[float]) -> dict[str, Any]:
    """Wilson's interval for rates, which stays honest at 0 and 1; the normal approximation for the rest."""
    count, mean = len(values), statistics.fmean(values)
    if name in _RATES:
        shrink = 1 + _Z**2 / count
        centre = (mean + _Z**2 / (2 * count)) / shrink
        margin = _Z * math.sqrt(mean * (1 - mean) / count + (_Z / (2 * count)) ** 2) / shrink
    else:
        centre, margin = mean, _Z * statistics.stdev(values) / math.sqrt(count) if count > 1 else 0.0
    highest = 1.0 if name in _RATES + _FRACTIONS else math.inf
    interval = [max(min(centre - margin, mean), 0.0), min(max(centre + margin, mean), highest)]
    return {"mean": mean, "ci95": interval, "episodes": count}
