"""Paired differences between two runs."""

from typing import Any

from navarena_gym.benchmark.results.records import key_of
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import counted_rows, normal_interval
from navarena_gym.core.errors import SettingError


def paired_differences(first: RunFolder, second: RunFolder) -> dict[str, dict[str, Any]]:
    """Over the episodes that both have: each metric's two means, and the second less the first with a 95% interval."""
    one, other = (
        {
            row["key"]: row["metrics"]
            for row in counted_rows(
                [
                    {"key": key_of(record), "tier": record["tier"], "metrics": record["metrics"]}
                    for record in folder.records()
                ]
            )
        }
        for folder in (first, second)
    )
    shared = [key for key in one if key in other]
    if not shared:
        raise SettingError(f"{first.path} and {second.path} have no episode in common")
    differences = {}
    for name in dict.fromkeys(name for key in shared for name in one[key]):
        pairs = [(one[key][name], other[key][name]) for key in shared if name in one[key] and name in other[key]]
        if pairs:
            mean, margin = normal_interval([after - before for before, after in pairs])
            means = [sum(side) / len(pairs) for side in zip(*pairs)]
            differences[name] = {
                "means": means,
                "mean": mean,
                "ci95": [mean - margin, mean + margin],
                "episodes": len(pairs),
            }
    return differences
