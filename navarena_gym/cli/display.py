"""Terminal output. Markup is off throughout, so that a name with brackets in it is shown as written."""

from typing import Any

from rich import box, progress
from rich.console import Console
from rich.table import Table


def show(*things: Any) -> None:
    """Print `things`, which are text or tables."""
    console = Console(markup=False, emoji=False, highlight=False)
    for thing in things:
        console.print(thing, soft_wrap=isinstance(thing, str))


def new_table(*headings: str, numbers_from: int | None = None) -> Table:
    """Return an empty table, whose columns are aligned to the right from `numbers_from` on."""
    table = Table(*headings, box=box.SIMPLE_HEAD)
    for index, column in enumerate(table.columns):
        column.overflow = "fold"
        column.justify = "right" if numbers_from is not None and index >= numbers_from else "left"
    return table


def progress_bar() -> progress.Progress:
    """Return a progress bar that draws on the standard error stream."""
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    )
