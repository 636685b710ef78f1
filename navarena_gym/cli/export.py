"""navarena export"""

import click

from navarena_gym.benchmark.results.leaderboard import export_submission
from navarena_gym.benchmark.results.run_folder import RUN_FILES, RunFolder
from navarena_gym.cli.display import show
from navarena_gym.datasets.locating import user_path


@click.command("export")
@click.argument("run")
@click.option("--output", required=True, help="The file to write: .json for R2R-CE, .jsonl for RxR-CE.")
@click.option("--force", is_flag=True, help="Write it even if the checks fail.")
def command(run: str, output: str, force: bool) -> None:
    """Check a run, and write its R2R-CE or RxR-CE leaderboard file."""
    folder, path = RunFolder(run), user_path(output)
    if path.resolve() in [(folder.path / name).resolve() for name in RUN_FILES]:
        raise click.UsageError(f"{output} is one of the run's own files.")
    problems = export_submission(folder, path, force)
    show(*(f"Warning: {problem}" for problem in problems), f"Wrote {output}")
