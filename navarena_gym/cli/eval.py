"""navarena eval"""

from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.agent import TRACKS
from navarena_gym.benchmark.evaluation import Run, RunSettings
from navarena_gym.cli.options import agent_options, environment_options, output_dir_option
from navarena_gym.cli.results import run_and_report


@click.command("eval")
@environment_options
@click.option("--agent-class", required=True, help="A name from `navarena list`, module:Class or file.py:Class.")
@agent_options
@click.option(
    "--track",
    type=click.Choice(TRACKS),
    default="onboard",
    show_default=True,
    help="On full the agent is also given the goal, reference path, pose and navmesh.",
)
@output_dir_option
def command(output_dir: Path, **settings: Any) -> None:
    """Score an agent on a split."""
    run_and_report(Run(RunSettings(**settings)), output_dir)
