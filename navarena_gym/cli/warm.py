"""navarena warm"""

import sys
from typing import Any

import click

from navarena_gym.cli.display import show
from navarena_gym.cli.options import environment_options, imports_option
from navarena_gym.core.cache_folder import cache_root
from navarena_gym.core.protocols import Action
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped

# Between them these use every kernel that a built-in task needs in a mesh.
_DEFAULT_ENVIRONMENTS = {
    "NavArena/R2R-CE-v0": {"split": "demo"},
    "NavArena/PointNav-v0": {"split": "val_seen"},
    "NavArena/ObjectNav-v0": {"split": "val_seen"},
}


@click.command("warm")
@environment_options
@imports_option()
def command(env: str | None, env_args: dict[str, Any], imports: list[str]) -> None:
    """Fill the cache ahead of a cluster job or in an image: compile kernels, and prepare the scenes of --env."""
    if env_args and not env:
        raise click.UsageError("Name the environment that these settings are for with --env.")
    for env_id, arguments in ({env: env_args} if env else _DEFAULT_ENVIRONMENTS).items():
        with make_unwrapped(env_id, **arguments) as made:
            _prepare_scenes(made)
            _finish_episode(made)
    show(f"The cache in {cache_root()} is ready.")


def _prepare_scenes(env: NavEnv) -> None:
    dataset = env.episodes
    # A generated house is made afresh in each process, so one is enough to compile for.
    scenes = range(len(dataset.scene_ids) if dataset.info.files else 1)
    with click.progressbar(scenes, label=f"Preparing {env.task.name}, {dataset.info.split}", file=sys.stderr) as bar:
        for scene in bar:
            env.reset(options={"episode": dataset.episodes_in(scene)[0]})


def _finish_episode(env: NavEnv) -> None:
    """Stepping, the oracle and the closing metrics have kernels of their own."""
    env.observe_privileged()
    if not any(env.advance(Action.FORWARD, "discrete")[1:3]):
        env.step(Action.STOP)
