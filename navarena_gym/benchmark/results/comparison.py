"""Paired differences between two runs."""

import statistics
from collections.abc import Iterator
from typing import Any

from navarena_gym.benchmark.results.records import Key, key_of
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.settings import differing_settings
from navarena_gym.benchmark.results.summary import counted_rows, format_interval, format_number, normal_interval
from navarena_gym.core.errors import SettingError


def paired_differences(first: RunFolder, second: RunFolder) -> dict[str, dict[str, Any]]:
    """Compare two runs over the episodes that both have.

    Args:
        first: The baseline.
        second: The run to compare with it.

    Returns:
        For each metric that both have: the two `means`, the `mean` of the second less the first, its 95% interval
        `ci95`, and the number of `episodes`.

    Raises:
        SettingError: If the runs have no episode in common.
    """
    one, other = _metrics_by_episode(first), _metrics_by_episode(second)
    shared = [key for key in one if key in other]
    if not shared:
        raise SettingError(f"{first.path} and {second.path} have no episode in common")
    differences = {}
    for name in dict.fromkeys(name for key in shared for name in one[key]):
        pairs = [(one[key][name], other[key][name]) for key in shared if name in one[key] and name in other[key]]
        if pairs:
            mean, margin = normal_interval([after - before for before, after in pairs])
            differences[name] = {
                "means": [statistics.fmean(side) for side in zip(*pairs)],
                "mean": mean,
                "ci95": [mean - margin, mean + margin],
                "episodes": len(pairs),
            }
    return differences


def difference_rows(first: RunFolder, second: RunFolder) -> Iterator[list[str]]:
    """Yield the `paired_differences` of `first` and `second` as the rows of a table."""
    for name, one in paired_differences(first, second).items():
        difference = format_number(one["mean"], "+"), format_interval(one["ci95"], "+")
        yield [name, *map(format_number, one["means"]), *difference, f"{one['episodes']:,}"]


def differences_in_settings(first: RunFolder, second: RunFolder) -> dict[str, tuple[Any, Any]]:
    """Return both values of each setting and navmesh in which the runs `first` and `second` differ."""
    runs = first.results()["run"], second.results()["run"]
    unrecorded = runs[0].keys() ^ runs[1].keys()  # An earlier release did not write these down.
    navmeshes = [{scene: navmesh["sha256"] for scene, navmesh in run["navmeshes"].items()} for run in runs]
    return differing_settings(*runs, ignored=["navmeshes", "shard_as_given", *unrecorded]) | {
        f"navmesh of {scene}": pair for scene, pair in differing_settings(*navmeshes).items() if all(pair)
    }


def _metrics_by_episode(folder: RunFolder) -> dict[Key, dict[str, float]]:
    rows = [{"key": key_of(one), "tier": one["tier"], "metrics": one["metrics"]} for one in folder.finished_records()]
    return {row["key"]: row["metrics"] for row in counted_rows(rows)}
