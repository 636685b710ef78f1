"""Paired differences between two runs."""

import statistics
from typing import Any

from navarena_gym.benchmark.results.records import Key, key_of
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import counted_rows, normal_interval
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


def _metrics_by_episode(folder: RunFolder) -> dict[Key, dict[str, float]]:
    rows = [{"key": key_of(one), "tier": one["tier"], "metrics": one["metrics"]} for one in folder.finished_records()]
    return {row["key"]: row["metrics"] for row in counted_rows(rows)}
