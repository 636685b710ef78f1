"""Running with a progress bar, and showing the results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from rich.table import Table

from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import count_in_all_tiers, headline, remarks
from navarena_gym.benchmark.running.demonstrations import FrameWriter
from navarena_gym.benchmark.running.evaluation import Execution, carry_out
from navarena_gym.benchmark.running.run import Run
from navarena_gym.cli.display import new_table, progress_bar, show

_HEADLINE_METRICS = ("success", "spl")


def run_and_report(
    run: Run, execution: Execution, output_dir: Path, frames: FrameWriter | None = None
) -> dict[str, Any]:
    with progress_bar() as bar:
        task = bar.add_task(run.env.episodes.info.split, total=run.episode_count)
        results = carry_out(
            run, execution, RunFolder(output_dir), lambda done: bar.update(task, completed=done), frames
        )
    show_results(results)
    show(f"Wrote {'frames/, ' if frames else ''}results.json, episodes.jsonl and report.html to {output_dir}")
    return results


def exit_if_any_failed(results: Mapping[str, Any], output_dir: Path) -> None:
    if count := count_in_all_tiers(results, "failed_episodes"):
        first = next(record for record in RunFolder(output_dir).records() if record["error"])
        raise click.ClickException(
            f"{count} episodes failed; --resume --retry-failed runs them again. "
            f"The first was episode {first['episode_id']}:\n{first['error']}"
        )


def show_results(results: Mapping[str, Any]) -> None:
    show(headline(results))
    if results["metrics"]:
        show(metrics_table(results))
    for heading, groups in (("tier", results["tiers"]), ("activity", results["activities"])):
        if len(groups) > 1 and results["metrics"]:
            show(groups_table(heading, groups))
    show(*remarks(results))


def metrics_table(results: Mapping[str, Any]) -> Table:
    table = new_table("metric", "mean", "95% interval", numbers_from=1)
    for name, estimate in results["metrics"].items():
        table.add_row(name, f"{estimate['mean']:.3f}", "{:.3f} to {:.3f}".format(*estimate["ci95"]))
    for name, value in results["run_metrics"].items():
        table.add_row(name, "not finite" if value is None else f"{value:.3f}", "")
    return table


def groups_table(heading: str, groups: Mapping[str, Any]) -> Table:
    table = new_table(heading, "episodes", *_HEADLINE_METRICS, numbers_from=1)
    for name, group in groups.items():
        estimates = (group["metrics"].get(metric) for metric in _HEADLINE_METRICS)
        cells = ("{:.3f} ({:.2f} to {:.2f})".format(one["mean"], *one["ci95"]) if one else "" for one in estimates)
        table.add_row(name, f"{group['episodes']:,}", *cells)
    return table
