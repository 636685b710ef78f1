"""navarena eval"""

import dataclasses
import re
from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.agent import TRACKS
from navarena_gym.benchmark.evaluation import Run, RunSettings
from navarena_gym.cli.display import new_table, show
from navarena_gym.cli.options import agent_options, environment_options, output_dir_option
from navarena_gym.cli.results import run_and_report

_COMPARED = ("success", "spl")


@click.command("eval")
@environment_options
@click.option("--agent-class", required=True, help="A name from `navarena list`, module:Class or file.py:Class.")
@agent_options
@click.option(
    "--track",
    type=click.Choice(TRACKS),
    help="On full the agent is also given the goal, reference path, pose and navmesh.  [default: onboard]",
)
@output_dir_option
def command(output_dir: Path, **settings: Any) -> None:
    """Score an agent on a split."""
    folder = Path(settings["ckpt_path"] or "").expanduser()
    checkpoints = _checkpoints_in(folder) if settings["ckpt_path"] and folder.is_dir() else []
    if not checkpoints:  # A folder without zips may be one model, as with Hugging Face's.
        run_and_report(Run(RunSettings(**settings)), output_dir)
        return
    table = new_table("checkpoint", "episodes", *(f"{name} (95% interval)" for name in _COMPARED), numbers_from=1)
    for path in checkpoints:
        results = run_and_report(
            Run(dataclasses.replace(RunSettings(**settings), ckpt_path=str(path))), output_dir / path.stem
        )
        estimates = (results["metrics"].get(name) for name in _COMPARED)
        cells = ("{:.3f} ({:.3f} to {:.3f})".format(one["mean"], *one["ci95"]) if one else "" for one in estimates)
        table.add_row(path.name, str(results["episodes"]), *cells)
    show(table)


def _checkpoints_in(folder: Path) -> list[Path]:
    """Numbers in names sort as numbers, so that 900_steps comes before 1000_steps."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() == ".zip" and not path.name.startswith("."))
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))
