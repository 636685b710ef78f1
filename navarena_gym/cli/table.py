"""navarena table"""

from collections.abc import Sequence

import click

from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.table import results_table
from navarena_gym.benchmark.results.table_formats import TABLE_FORMATS


@click.command("table")
@click.argument("runs", nargs=-1, required=True)
@click.option("--format", "kind", type=click.Choice(list(TABLE_FORMATS)), default="markdown", show_default=True)
def command(runs: Sequence[str], kind: str) -> None:
    """Print a paper's table: a row for each method, with its seeds averaged, and columns for each split."""
    text = TABLE_FORMATS[kind](results_table(list(map(RunFolder, runs))))
    click.echo(text.encode(errors="backslashreplace"), nl=False)  # As UTF-8, since it is usually sent to a file.
