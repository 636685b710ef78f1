"""navarena collect"""

from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.agents.agent import TRACKS
from navarena_gym.benchmark.running.demonstrations import FrameWriter
from navarena_gym.benchmark.running.evaluation import Execution
from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.cli.options import agent_options, environment_options, episode_options, output_dir_option
from navarena_gym.cli.results import exit_if_any_failed, run_and_report


@click.command("collect")
@environment_options
@click.option(
    "--agent-class",
    default="ReferencePath",
    show_default=True,
    help="ReferencePath, Oracle, StoredActions, or any other agent.",
)
@agent_options
@episode_options
@click.option("--track", type=click.Choice(TRACKS), default="full", show_default=True)
@click.option("--image-format", type=click.Choice(["png", "jpg"]), default="png", show_default=True, help="For RGB.")
@output_dir_option
def command(output_dir: Path, image_format: str, **settings: Any) -> None:
    """Write an expert's frames, actions and text for imitation learning."""
    run = Run(RunSettings(**settings), every_sensor=True)
    results = run_and_report(run, Execution(), output_dir, FrameWriter(output_dir, run.env.protocol, image_format))
    exit_if_any_failed(results, output_dir)
