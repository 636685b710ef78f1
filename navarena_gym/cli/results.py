"""Running with a progress bar, and showing the results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from rich.table import Table

from navarena_gym.benchmark.collecting.collection import Collection
from navarena_gym.benchmark.results.outcomes import OUTCOMES
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import (
    count_in_all_tiers,
    format_interval,
    format_number,
    headline,
    leading_metrics,
    remarks,
)
from navarena_gym.benchmark.running.evaluation import HOW_TO_RETRY, Evaluation, Execution
from navarena_gym.benchmark.running.run import RunSettings
from navarena_gym.cli.display import new_table, progress_bar, show
from navarena_gym.datasets.episode import scene_name

_HEADLINE_METRICS = ("success", "spl")
_MOST_GROUPS = 5


def run_and_report(
    settings: RunSettings, execution: Execution, output_dir: Path, collection: Collection | None = None
) -> dict[str, Any]:
    """Run with a progress bar, show the results, and return them."""
    evaluation = Evaluation(settings, execution, RunFolder(output_dir), collection)
    with progress_bar() as bar:
        task = bar.add_task(evaluation.split, total=evaluation.episode_count)
        results = evaluation.run(lambda done: bar.update(task, completed=done))
    show_results(results)
    dataset = f"the dataset ({collection.format}), " if collection else ""
    show(f"Wrote {dataset}results.json, episodes.jsonl and report.html to {output_dir}")
    return results


def exit_if_any_failed(results: Mapping[str, Any], output_dir: Path) -> None:
    """End the command with status 1 if `results`, which are in `output_dir`, have a failed episode."""
    if count := count_in_all_tiers(results, "failed_episodes"):
        first = next(record for record in RunFolder(output_dir).records() if record["error"])
        raise click.ClickException(
            f"{count} episodes failed. {HOW_TO_RETRY} The first was episode {first['episode_id']}:\n{first['error']}"
        )


def show_results(results: Mapping[str, Any]) -> None:
    """Print the headline, tables and remarks of `results`."""
    show(headline(results))
    if results["metrics"]:
        show(metrics_table(results))
    for heading, groups in (("tier", results["tiers"]), ("activity", results["activities"])):
        if len(groups) > 1 and results["metrics"]:
            show(groups_table(heading, groups))
    _show_outcomes(results)
    show(*remarks(results))


def _show_outcomes(results: Mapping[str, Any]) -> None:
    counts = results["outcomes"]
    if counts.keys() <= {"not_scored"}:
        return
    show("Outcomes: " + ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()))
    for heading, groups in results["outcomes_by"].items():
        present = [outcome for outcome in OUTCOMES if any(outcome in group for group in groups.values())]
        if len(groups) > 1 and len(present) > 1:
            title = heading.replace("_", " ") + f" (worst {_MOST_GROUPS})" * (len(groups) > _MOST_GROUPS)
            table = new_table(title, *(outcome.replace("_", " ") for outcome in present), numbers_from=1)
            for name, group in list(groups.items())[:_MOST_GROUPS]:
                label = scene_name(name) if heading == "scene" else name
                table.add_row(label, *(f"{group.get(outcome, 0):,}" for outcome in present))
            show(table)


def metrics_table(results: Mapping[str, Any]) -> Table:
    """Return a table of each metric's mean and interval in `results`."""
    table = new_table("metric", "mean", "95% interval", numbers_from=1)
    for name, estimate in results["metrics"].items():
        if estimate["episodes"] < results["episodes"]:
            name += f" (in {estimate['episodes']:,} episodes)"
        table.add_row(name, format_number(estimate["mean"]), format_interval(estimate["ci95"]))
    for name, value in results["run_metrics"].items():
        table.add_row(name, format_number(value), "")
    return table


def groups_table(heading: str, groups: Mapping[str, Any]) -> Table:
    """Return a table with a row of the leading metrics for each group of episodes.

    Args:
        heading: What the groups are, such as tiers.
        groups: The counts and means of each, by name.
    """
    present = dict.fromkeys(metric for group in groups.values() for metric in group["metrics"])
    columns = leading_metrics(present, _HEADLINE_METRICS)
    table = new_table(heading, "episodes", *columns, numbers_from=1)
    for name, group in groups.items():
        estimates = (group["metrics"].get(metric) for metric in columns)
        cells = (f"{format_number(one['mean'])} ({format_interval(one['ci95'])})" if one else "" for one in estimates)
        table.add_row(name, f"{group['episodes']:,}", *cells)
    return table
