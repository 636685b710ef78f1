"""navarena collect"""

from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.agents.agent import TRACKS
from navarena_gym.benchmark.running.evaluation import split_settings
from navarena_gym.cli.options import (
    agent_options,
    environment_options,
    episode_options,
    execution_options,
    output_dir_option,
    resume_options,
)
from navarena_gym.cli.results import exit_if_any_failed, run_and_report


@click.command("collect")
@environment_options
@click.option(
    "--agent-class",
    help="Oracle, StoredActions, or any other agent.  [default: the checkpoint's, or else ReferencePath]",
)
@agent_options
@episode_options
@click.option("--track", type=click.Choice(TRACKS), default="full", show_default=True)
@click.option("--image-format", type=click.Choice(["png", "jpg"]), default="png", show_default=True, help="For RGB.")
@execution_options
@resume_options
@output_dir_option
def command(output_dir: Path, image_format: str, **options: Any) -> None:
    """Write an expert's frames, actions and text for imitation learning."""
    if not (options["agent_class"] or options["ckpt_path"]):
        options["agent_class"] = "ReferencePath"
    settings, execution = split_settings(options)
    exit_if_any_failed(run_and_report(settings, execution, output_dir, image_format), output_dir)
