"""navarena compare"""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from rich.table import Table

from navarena_gym.benchmark.results.comparison import (
    difference_rows,
    differences_in_settings,
    group_seeds,
    paired_differences,
    verdicts,
)
from navarena_gym.benchmark.results.report.comparison_report import render_comparison
from navarena_gym.benchmark.results.run_folder import RUN_FILES, RunFolder, write_text
from navarena_gym.benchmark.results.summary import format_number
from navarena_gym.cli.display import new_table, show
from navarena_gym.cli.options import numbered
from navarena_gym.datasets.locating import user_path

_USUAL_PAGE = "comparison.html"


@click.command("compare")
@click.argument("baseline")
@click.argument("others", nargs=-1, required=True)
@click.option("--output", metavar="FILE.html", help=f"The page. Several are numbered.  [default: {_USUAL_PAGE}]")
def command(baseline: str, others: Sequence[str], output: str | None) -> None:
    """Give each run's paired differences from the first, and the settings that differ."""
    page = user_path(output or _USUAL_PAGE)
    if page.suffix.lower() != ".html" or page.name in RUN_FILES:
        raise click.BadParameter("its name must end in .html, and not be a run's own report", param_hint="--output")
    results = {name: RunFolder(name).results() for name in (baseline, *others)}
    for other, path in zip(others, numbered(page, len(others))):
        runs = RunFolder(baseline), RunFolder(other)
        table = new_table("metric", baseline, other, "difference", "95% interval", "episodes", numbers_from=1)
        for row in difference_rows(differences := paired_differences(*runs)):
            table.add_row(*row)
        settings = new_table("setting", baseline, other)
        for name, pair in differences_in_settings(*runs).items():
            settings.add_row(name, *map(str, pair))
        show(table, *verdicts(differences, baseline, other), settings if settings.rows else "No setting differs.")
        _write_page(path, render_comparison(*runs, path.parent), is_required=bool(output))
    for seeds in group_seeds({name: one["run"] for name, one in results.items()}):
        if len(seeds) > 1:
            show(f"{', '.join(seeds)} differ only in a seed.", _spread_table([results[name] for name in seeds]))


def _spread_table(runs: Sequence[Mapping[str, Any]]) -> Table:
    table = new_table("metric", f"mean of {len(runs)} runs", "standard deviation", numbers_from=1)
    for name in runs[0]["metrics"]:
        if all(name in run["metrics"] for run in runs):
            means = [run["metrics"][name]["mean"] for run in runs]
            table.add_row(name, format_number(statistics.fmean(means)), format_number(statistics.stdev(means)))
    return table


def _write_page(path: Path, page: str, is_required: bool) -> None:
    """The tables alone are still worth having in a folder that cannot be written to."""
    try:
        write_text(path, page)
        show(f"Wrote {path}")
    except OSError as error:
        if is_required:
            raise
        show(f"{path} could not be written ({error.strerror}). For the page, pass --output.")
