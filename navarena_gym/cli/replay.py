"""navarena replay"""

import heapq
from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.replay import BaseReplayer, ReplayLoader
from navarena_gym.benchmark.results.outcomes import worst_first
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.cli.display import show
from navarena_gym.cli.options import env_arg_option, imports_option, numbered
from navarena_gym.datasets.locating import user_path
from navarena_gym.storage.locks import lock_output


@click.command("replay")
@click.argument("run")
@click.option("--episode-id", help="[default: the first]")
@click.option("--scene-id", help="Where ids repeat across scenes.")
@click.option("--worst", type=click.IntRange(min=1), metavar="N", help="The N worst episodes, in numbered files.")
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
    worst: int | None,
    output: str,
    replayer: str,
    **options: Any,
) -> None:
    """Draw a video of a recorded episode."""
    episodes = [(episode_id, scene_id)]
    if worst:
        if episode_id is not None or scene_id is not None:
            raise click.UsageError("--worst chooses the episodes, so it cannot go with --episode-id or --scene-id.")
        records = heapq.nsmallest(worst, RunFolder(run).finished_records(), key=worst_first)
        episodes = [(record["episode_id"], record["scene_id"]) for record in records]
    for episode, path in zip(episodes, numbered(Path(output), len(episodes))):
        loader = ReplayLoader(run, *episode)
        with lock_output(user_path(path)):
            BaseReplayer.init(replayer, loader, **options).replay(str(path))
        show(f"Wrote {path}" + f": episode {loader.record['episode_id']}, {loader.record['outcome']}" * bool(worst))
