"""A run's evaluations: ranking them, drawing their curve, and comparing those of several seeds."""

import functools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from navarena_agents.training.validation import GOAL_METRICS, REWARD, Evaluation
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.json_files import read_json, write_json

_MOST_SHOWN = 4
# These lie between 0 and 1, so they share a panel.
_SHARE_LABELS = {"success": "success", "spl": "SPL"}


def values_of(evaluation: Mapping[str, Any]) -> dict[str, float]:
    """Return everything that `evaluation` measured, by name. A task's own metric called `reward` takes that name."""
    own = {name: evaluation[name] for name in (*GOAL_METRICS, REWARD) if name in evaluation}
    return own | evaluation.get("metrics", {})


def merit(evaluation: Mapping[str, Any], best_by: str | None) -> float:
    """Return the number by which checkpoints are ranked, where higher is better.

    `best_by` is a metric's name, after a minus sign if lower is better. With None it is success plus SPL, or the reward
    for a task that has no `success`, or the first metric where there is no reward either.
    """
    values = values_of(evaluation)
    if best_by:
        name = best_by.removeprefix("-")
        return values.get(name, -math.inf) if name == best_by else -values.get(name, math.inf)
    return values["success"] + values.get("spl", 0) if "success" in values else next(iter(values.values()))


def shown_values(evaluation: Mapping[str, Any], best_by: str | None) -> dict[str, float]:
    """Return the few values of `evaluation` that are printed and plotted, starting with that which `best_by` names."""
    values = values_of(evaluation)
    names = [(best_by or "").removeprefix("-"), *(GOAL_METRICS if "success" in values else values)]
    return dict([(name, values[name]) for name in dict.fromkeys(names) if name in values][:_MOST_SHOWN])


def draw_curve(path: Path, history: Sequence[Evaluation], names: Sequence[str], split: str, imitation: int) -> None:
    """Plot the values called `names` against the steps, with the first `imitation` steps shaded."""
    shares = [name for name in names if name in _SHARE_LABELS]
    panels = [shares] * bool(shares) + [[name] for name in names if name not in shares]
    figure = Figure(figsize=(6, 1.6 + 1.6 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    millions = [evaluation["steps"] / 1e6 for evaluation in history]
    for axes, panel in zip(column, panels):
        if imitation:
            axes.axvspan(0, min(imitation / 1e6, millions[-1]), color="0.93", label="imitation")
        for name in panel:
            values = [values_of(evaluation).get(name) for evaluation in history]
            axes.plot(millions, values, marker=".", label=_SHARE_LABELS.get(name))
        axes.grid(color="0.85")
        if panel is shares:
            axes.set_ylim(0, 1.02)
            axes.legend()
        else:
            axes.set_ylabel(panel[0], parse_math=False)
    column[0].set_title(f"Evaluation on {split}", parse_math=False)
    column[-1].set(xlabel="million steps", xlim=(0, None))
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)


def summarise_seeds(output_dir: Path, folders: Iterable[Path]) -> dict[str, dict[str, float]]:
    """Return each metric's mean and spread over the best evaluations of some runs, and write `seeds.json`."""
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
