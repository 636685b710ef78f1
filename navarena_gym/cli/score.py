"""navarena score"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from navarena_gym.benchmark.agents.calling import exit_is_an_error
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.scoring import score_again
from navarena_gym.cli.options import imports_option, metric_options
from navarena_gym.cli.results import show_results


@click.command("score")
@click.argument("run")
@metric_options
@imports_option(expose_value=False)
@click.option(
    "--output-dir", type=click.Path(file_okay=False, path_type=Path), help="Also write the run, newly scored, here."
)
def command(run: str, packs: Sequence[str], metrics: Sequence[str], output_dir: Path | None) -> None:
    """Compute a run's metrics again from its trajectories."""
    with tempfile.TemporaryDirectory() as scratch, exit_is_an_error():
        source, target = RunFolder(run), RunFolder(output_dir or Path(scratch, "run"))
        results = score_again(source, target, packs, metrics)
        if output_dir:
            target.copy_pictures_from(source)
        show_results(results)
