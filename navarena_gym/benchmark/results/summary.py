"""Means with 95% intervals, over a run and over each of its tiers and activities."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from navarena_gym.benchmark.results.records import Record
from navarena_gym.datasets.habitat.fingerprints import KNOWN_RELEASES
from navarena_gym.metrics.navigation import ALWAYS_RECORDED

REPORTED_APART = "new_house"  # The graded score is over the other three tiers.

_Z = statistics.NormalDist().inv_cdf(0.975)
_RATES = ("success", "oracle_success")
_FRACTIONS = ("spl", "soft_spl", "ndtw", "sdtw", "ndtw_exact")
_KEPT = (
    "episode_id",
    "scene_id",
    "tier",
    "status",
    "error",
    "metrics",
    "unreachable",
    "zero_length",
    "instruction",
    "object_category",
)
_COUNTS = {
    "failed_episodes": "failed; they are scored as far as they went",
    "unreachable_episodes": "have an unreachable goal; they score 0, with straight-line distances",
    "zero_length_episodes": "start at their goal",
}


class Summary:
    """Keeps no trajectories, so that a long run does not pile up in memory."""

    def __init__(self) -> None:
        self.rows: list[Record] = []
        self._metric_errors: dict[str, str] = {}

    def add(self, record: Record) -> None:
        self.rows.append({key: record[key] for key in _KEPT} | {"activity": record["extras"].get("activity")})
        self._metric_errors = record.get("metric_errors", {}) | self._metric_errors

    def as_json(self) -> dict[str, Any]:
        counted = counted_rows(self.rows)
        return {
            **_summarize(counted),
            "tiers": _grouped(self.rows, "tier"),
            "activities": dict(sorted(_grouped(counted, "activity").items())),
            "metric_errors": self._metric_errors,
        }


def counted_rows(rows: Sequence[Record]) -> Sequence[Record]:
    return [row for row in rows if row["tier"] != REPORTED_APART] or rows


def headline(results: Mapping[str, Any]) -> str:
    run = results["run"]
    protocol, count = f"{run['protocol']} protocol", f"{results['episodes']:,} episodes"
    if run["protocol_overrides"]:
        protocol += f" with other {', '.join(run['protocol_overrides'])}"
    if apart := _reported_apart(results):
        count += f" and, apart from the mean, {apart['episodes']:,} of {REPORTED_APART}"
    if run["shard"][1] > 1:
        count += " (a partial run: shard {}/{})".format(*run["shard"])
    elif run["partial"]:
        count += " (a partial run" + (f", of {run['split_episodes']:,})" if run["split_episodes"] else ")")
    data = "generated data" if run["generated"] else run.get("release") or run["dataset"]
    return f"{run['agent']} on {run['env']}, {run['split']} ({data}), {protocol}, {run['track']} track, {count}"


def remarks(results: Mapping[str, Any]) -> list[str]:
    """Whatever a reader of the scores should know."""
    lines = [f"Warning: {warning}" for warning in results["run"]["warnings"]]
    run = results["run"]
    if "-CE-" in run["env"] and not run["generated"] and run.get("release", "") is None:
        lines.append(f"These episodes are not a release that is known here ({KNOWN_RELEASES}): cite their hash.")
    lines += [
        f"{count:,} episodes {meaning}."
        for key, meaning in _COUNTS.items()
        if (count := count_in_all_tiers(results, key))
    ]
    lines += [
        f"The metric {name} has no value in some episodes: {error}" for name, error in results["metric_errors"].items()
    ]
    if results["episodes"] and not results["metrics"]:
        lines.append("This split has no goals, so it has no scores. The trajectories are recorded.")
    return lines


def count_in_all_tiers(results: Mapping[str, Any], key: str) -> int:
    return results[key] + _reported_apart(results).get(key, 0)


def _reported_apart(results: Mapping[str, Any]) -> dict[str, Any]:
    return results["tiers"].get(REPORTED_APART, {}) if len(results["tiers"]) > 1 else {}


def _grouped(rows: Sequence[Record], key: str) -> dict[str, Any]:
    names = dict.fromkeys(row[key] for row in rows if row[key])
    return {name: _summarize([row for row in rows if row[key] == name]) for name in names}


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


def normal_interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and how far its 95% interval reaches to each side."""
    return statistics.fmean(values), _Z * statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def estimate(name: str, values: Sequence[float]) -> dict[str, Any]:
    """Wilson's interval for rates, which stays honest at 0 and 1; the normal approximation for the rest."""
    count, mean = len(values), statistics.fmean(values)
    if name in _RATES and 0 <= mean <= 1:
        shrink = 1 + _Z**2 / count
        centre = (mean + _Z**2 / (2 * count)) / shrink
        margin = _Z * math.sqrt(mean * (1 - mean) / count + (_Z / (2 * count)) ** 2) / shrink
    else:
        centre, margin = normal_interval(values)
    highest = 1.0 if name in _RATES + _FRACTIONS else math.inf
    lowest = 0.0 if name in ALWAYS_RECORDED else -math.inf
    interval = [max(min(centre - margin, mean), lowest), min(max(centre + margin, mean), highest)]
    return {"mean": mean, "ci95": interval, "episodes": count}
