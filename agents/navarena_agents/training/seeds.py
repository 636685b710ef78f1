"""The mean and spread of several runs that differ only in their seed."""

import functools
import statistics
from collections.abc import Iterable
from pathlib import Path

from navarena_agents.training.validation import merit, values_of
from navarena_gym.storage.json_files import read_json, write_json


def summarise_seeds(output_dir: Path, folders: Iterable[Path]) -> dict[str, dict[str, float]]:
    """Compare the best evaluation of each run, and write that to `seeds.json`.

    Args:
        output_dir: Where to write.
        folders: Two or more finished runs.

    Returns:
        For each metric, its `mean`, sample standard `deviation`, `lowest` and `highest` over the runs.
    """
    best = {}
    for folder in folders:
        run = read_json(folder / "training.json")
        ranked = sorted(run["history"], key=functools.partial(merit, best_by=run["recipe"]["best_by"]))
        best[folder.name] = values_of(ranked[-1])
    spreads = {}
    for name in next(iter(best.values())):
        values = [scores[name] for scores in best.values() if name in scores]
        if len(values) == len(best):
            spreads[name] = {"mean": statistics.mean(values), "deviation": statistics.stdev(values)}
            spreads[name] |= {"lowest": min(values), "highest": max(values)}
    write_json(output_dir / "seeds.json", {"format_version": 1, "runs": best, "metrics": spreads})
    return spreads
