"""navarena replay"""

from typing import Any

import click

from navarena_gym.benchmark.replay import BaseReplayer, ReplayLoader
from navarena_gym.cli.display import show
from navarena_gym.cli.options import env_arg_option, imports_option
from navarena_gym.datasets.locating import user_path
from navarena_gym.storage.locks import lock_output


@click.command("replay")
@click.argument("run")
@click.option("--episode-id", help="[default: the first]")
@click.option("--scene-id", help="Where ids repeat across scenes.")
@click.option("--output", default="replay.mp4", show_default=True, help="An .mp4 or .gif file.")
@click.option("--fps", type=click.FloatRange(0.1, 100), default=10.0, show_default=True)
@click.option("--font", help="A font file, for instructions in another script.")
@click.option("--replayer", default="video", show_default=True, help="A registered replayer.")
@env_arg_option
@imports_option(expose_value=False)
def command(
    run: str,
    episode_id: str | None,
    scene_id: str | None,
    output: str,
    replayer: str,
    **options: Any,
) -> None:
    """Draw a video of a recorded episode."""
    with lock_output(user_path(output)):
        BaseReplayer.init(replayer, ReplayLoader(run, episode_id, scene_id), **options).replay(output)
    show(f"Wrote {output}")
