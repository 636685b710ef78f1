"""navarena collect"""

import dataclasses
from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.agents.agent import TRACKS
from navarena_gym.benchmark.collecting.collection import Collection
from navarena_gym.benchmark.running.evaluation import split_settings
from navarena_gym.cli.options import (
    agent_options,
    environment_options,
    episode_options,
    execution_options,
    output_dir_option,
    parse_assignments,
    resume_options,
)
from navarena_gym.cli.results import exit_if_any_failed, run_and_report
from navarena_gym.datasets.locating import user_path


@click.command("collect")
@environment_options
@click.option(
    "--agent-class",
    help="Oracle, StoredActions, or any other agent.  [default: the checkpoint's, or else ReferencePath]",
)
@agent_options
@episode_options
@click.option("--track", type=click.Choice(TRACKS), default="full", show_default=True)
@click.option(
    "--format",
    default="frames",
    show_default=True,
    help="frames, streamvln, navila, lerobot, chat, one that you have registered, or file.py:Class.",
)
@click.option(
    "--format-arg", "format_args", multiple=True, metavar="K=V", callback=parse_assignments, help="A format's setting."
)
@click.option("--image-format", type=click.Choice(["png", "jpg"]), help="For RGB.  [default: png for frames, else jpg]")
@click.option("--jpeg-quality", type=click.IntRange(1, 100), help="It implies jpg.  [default: 95 for frames, else 75]")
@click.option(
    "--expert-share",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="For DAgger: label every step by the expert, which acts in the agent's place with this probability.",
)
@execution_options
@resume_options
@output_dir_option
def command(output_dir: Path, **options: Any) -> None:
    """Write frames, actions and text for imitation learning, as a trainer reads them."""
    if not (options["agent_class"] or options["ckpt_path"]):
        options["agent_class"] = "ReferencePath"
    flags = {field.name: options.pop(field.name) for field in dataclasses.fields(Collection) if field.name != "root"}
    collection = Collection(user_path(output_dir), **flags)
    settings, execution = split_settings(options)
    exit_if_any_failed(run_and_report(settings, execution, output_dir, collection), output_dir)
