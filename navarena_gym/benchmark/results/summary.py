"""Means with 95% intervals, over a run and over each of its tiers and activities."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from navarena_gym.benchmark.results.outcomes import count_outcomes
from navarena_gym.benchmark.results.records import Record
from navarena_gym.datasets.releases import KNOWN_RELEASES
from navarena_gym.metrics.navigation import ALWAYS_RECORDED

REPORTED_APART = "new_house"  # The graded score is over the other three tiers.

_Z = statistics.NormalDist().inv_cdf(0.975)
_RATES = ("success", "oracle_success", "composite_success")
_FRACTIONS = ("spl", "soft_spl", "ndtw", "sdtw", "ndtw_exact", "object_success", "description_success", "image_success")
_KEPT = (
    *("episode_id", "scene_id", "tier", "status", "outcome", "error", "metrics"),
    *("unreachable", "zero_length", "instruction", "object_category", "warnings", "teleported"),
)
_COUNTS = {
    "failed_episodes": "failed, and got the scores of the walk until then",
    "unreachable_episodes": "had an unreachable goal, and scored 0, with straight-line distances",
    "zero_length_episodes": "started at the goal",
    "teleported_episodes": "had the agent teleported, so the scores are not those of walking",
}
_MOST_WARNINGS_SHOWN = 5
_BAND, _LAST_BAND = 5, 20  # Metres of route.


class Summary:
    """Gathers records into means. It keeps no trajectories, so that a long run does not pile up in memory.

    Attributes:
        rows: Each record that was added, without its trajectory.
    """

    def __init__(self) -> None:
        self.rows: list[Record] = []
        self._metric_errors: dict[str, str] = {}
        self._usage = Counter[str]()

    def add(self, record: Record) -> None:
        """Count `record` in."""
        row = {key: record[key] for key in _KEPT} | {"activity": record["extras"].get("activity")}
        row["route_length"] = record["distances"][0]
        self.rows.append(row)
        self._usage.update(record.get("usage", {}))
        self._metric_errors = record["metric_errors"] | self._metric_errors

    def as_json(self) -> dict[str, Any]:
        """Return the counts and the means, as `results.json` has them."""
        counted = counted_rows(self.rows)
        return {
            **_summarize(counted),
            "tiers": _grouped(self.rows, "tier"),
            "activities": dict(sorted(_grouped(counted, "activity").items())),
            "outcomes_by": _outcomes_by(self.rows, counted),
            "metric_errors": self._metric_errors,
            "usage": dict(self._usage),
            "episode_warnings": dict(Counter(line for row in self.rows for line in row["warnings"]).most_common()),
        }


def counted_rows(rows: Sequence[Record]) -> Sequence[Record]:
    """Return those of `rows` that count toward the headline means: all but the tier that is reported apart."""
    return [row for row in rows if row["tier"] != REPORTED_APART] or rows


def headline(results: Mapping[str, Any]) -> str:
    """Return one line that says which agent, data, protocol and track `results` are for."""
    run = results["run"]
    protocol, count = f"{run['protocol']} protocol", _episodes(results["episodes"])
    if run["protocol_overrides"]:
        protocol += f" with other {', '.join(run['protocol_overrides'])}"
    if apart := _reported_apart(results):
        count += f" and, apart from the mean, {apart['episodes']:,} of {REPORTED_APART}"
    if reason := why_partial(results):
        count += f" ({reason})"
    data = "generated data" if run["generated"] else run.get("release") or run["dataset"]
    return f"{agent_name(run)} on {run['env']}, {run['split']} ({data}), {protocol}, {run['track']} track, {count}"


def agent_name(run: Mapping[str, Any]) -> str:
    """Return the agent of the description `run`, with the name of its checkpoint or its model if it has one."""
    checkpoint = run.get("ckpt_path") and "/".join(PurePath(run["ckpt_path"]).parts[-2:])
    model = checkpoint or (run.get("agent_details") or {}).get("model")
    name = f"{model} ({run['agent']})" if model else run["agent"]
    share = (run.get("collection") or {}).get("expert_share")
    return name if share is None else f"{name} with an expert share of {share:g}"


def why_partial(results: Mapping[str, Any]) -> str | None:
    """Return a few words on what part of its split the `results` cover, or None if the run is of all of it."""
    run = results["run"]
    if not run["partial"] and run["shard"][1] == 1:
        return None
    words = "a partial run"
    if run["split_episodes"]:
        words += f", {count_in_all_tiers(results, 'episodes'):,} of {run['split_episodes']:,} episodes"
    if run["shard"][1] > 1:
        return words + ": shard {}/{}".format(*run["shard_as_given"])
    return words + ", sampled" * bool(run["sample"])


def what_is_counted(results: Mapping[str, Any], with_all_tiers: bool = False) -> str | None:
    """Return a sentence on which episodes a table of `results` is over, or None if every table is over them all."""
    if not (apart := _reported_apart(results).get("episodes")):
        return None
    if with_all_tiers:
        return f"Over all {results['episodes'] + apart:,} episodes, with the {apart:,} of {REPORTED_APART}."
    return f"Over the {results['episodes']:,} episodes that count, without the {apart:,} of {REPORTED_APART}."


def format_number(value: float | None, sign: str = "") -> str:
    """Return `value` with three decimals, or with more where those would hide it. A `sign` of `+` is always shown."""
    if value is None:
        return "not finite"
    return format(value, f"{sign}.2g" if 0 < abs(value) < 0.01 else f"{sign},.{3 if abs(value) < 1000 else 0}f")


def format_interval(ends: Sequence[float], sign: str = "") -> str:
    """Return the two `ends` of an interval in words, each as `format_number` gives it with `sign`."""
    return " to ".join(format_number(end, sign) for end in ends)


def remarks(results: Mapping[str, Any]) -> list[str]:
    """Return whatever a reader of the scores in `results` should know, as sentences."""
    lines = [f"Warning: {warning}" for warning in results["run"]["warnings"]]
    if usage := results.get("usage"):
        lines.append(f"Usage: {', '.join(f'{amount:,} {name}' for name, amount in usage.items()).replace('_', ' ')}.")
    if results.get("unknown_release"):
        lines.append(f"These episodes are not a release that is known here ({KNOWN_RELEASES}): cite their hash.")
    lines += [
        f"{_episodes(count)} {meaning}."
        for key, meaning in _COUNTS.items()
        if (count := count_in_all_tiers(results, key))
    ]
    warnings = list(results.get("episode_warnings", {}).items())
    lines += [f"Warning, in {_episodes(count)}: {line}" for line, count in warnings[:_MOST_WARNINGS_SHOWN]]
    if len(warnings) > _MOST_WARNINGS_SHOWN:
        count = count_in_all_tiers(results, "warned_episodes")
        lines.append(f"In all, {count:,} episodes have a warning; episodes.jsonl has each one.")
    lines += [
        f"The metric {name} has no value in some episodes: {error}" for name, error in results["metric_errors"].items()
    ]
    if results["episodes"] and not results["metrics"]:
        lines.append("This split has no goals, so it has no scores. The trajectories are recorded.")
    return lines


def leading_metrics(metrics: Collection[str], usual: Sequence[str]) -> list[str]:
    """Return the metrics for a table that has no room for all: the `usual` ones of `metrics`, and any not built in."""
    return [*(name for name in usual if name in metrics), *(name for name in metrics if name not in ALWAYS_RECORDED)]


def count_in_all_tiers(results: Mapping[str, Any], key: str) -> int:
    """Return the count `key` of `results`, such as `failed_episodes`, with the tier that is reported apart."""
    return results.get(key, 0) + _reported_apart(results).get(key, 0)


def _reported_apart(results: Mapping[str, Any]) -> dict[str, Any]:
    return results["tiers"].get(REPORTED_APART, {}) if len(results["tiers"]) > 1 else {}


def _grouped(rows: Sequence[Record], key: str) -> dict[str, Any]:
    names = dict.fromkeys(row[key] for row in rows if row[key])
    return {name: _summarize([row for row in rows if row[key] == name]) for name in names}


def _outcomes_by(rows: Sequence[Record], counted: Sequence[Record]) -> dict[str, Any]:
    """Scenes come with the least successful first, and routes with the shortest."""
    routed = sorted((row for row in counted if row["route_length"] is not None), key=lambda row: row["route_length"])
    scenes = _count_by(counted, lambda row: row["scene_id"])
    return {
        "tier": _count_by([row for row in rows if row["tier"]], lambda row: row["tier"]),
        "route_length": _count_by(routed, lambda row: _length_band(row["route_length"])),
        "scene": dict(sorted(scenes.items(), key=lambda scene: scene[1].get("success", 0) / sum(scene[1].values()))),
    }


def _count_by(rows: Sequence[Record], name_of: Callable[[Record], str]) -> dict[str, dict[str, int]]:
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(name_of(row), []).append(row)
    return {name: count_outcomes(group) for name, group in groups.items()}


def _length_band(metres: float) -> str:
    start = int(metres // _BAND * _BAND)
    return f"{start} to {start + _BAND} m" if start < _LAST_BAND else f"{_LAST_BAND} m or more"


def _summarize(rows: Sequence[Record]) -> dict[str, Any]:
    names = dict.fromkeys(name for row in rows for name in row["metrics"])
    return {
        "episodes": len(rows),
        "failed_episodes": sum(row["status"] == "failed" for row in rows),
        "unreachable_episodes": sum(row["unreachable"] for row in rows),
        "zero_length_episodes": sum(row["zero_length"] for row in rows),
        "teleported_episodes": sum(row["teleported"] for row in rows),
        "warned_episodes": sum(bool(row["warnings"]) for row in rows),
        "outcomes": count_outcomes(rows),
        "metrics": {
            name: estimate(name, [row["metrics"][name] for row in rows if name in row["metrics"]]) for name in names
        },
    }


def _episodes(count: int) -> str:
    return f"{count:,} episode{'s' * (count != 1)}"


def normal_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the mean of `values`, and how far its 95% interval reaches to each side."""
    return statistics.fmean(values), _Z * statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def estimate(name: str, values: Sequence[float]) -> dict[str, Any]:
    """Return a metric's `mean`, its 95% interval `ci95` and the number of `episodes`.

    Rates get Wilson's interval, which stays honest at 0 and 1. The rest get the normal approximation.

    Args:
        name: The metric's name, which tells whether it is a rate and what bounds it has.
        values: Its value in each episode.
    """
    count, mean = len(values), statistics.fmean(values)
    if name in _RATES and 0 <= mean <= 1:
        shrink = 1 + _Z**2 / count
        centre = (mean + _Z**2 / (2 * count)) / shrink
        margin = _Z * math.sqrt(mean * (1 - mean) / count + (_Z / (2 * count)) ** 2) / shrink
    else:
        centre, margin = normal_interval(values)
    highest = 1.0 if name in _RATES + _FRACTIONS else math.inf
    lowest = 0.0 if highest == 1 or name in ALWAYS_RECORDED else -math.inf
    interval = [max(min(centre - margin, mean), lowest), min(max(centre + margin, mean), highest)]
    return {"mean": mean, "ci95": interval, "episodes": count}
