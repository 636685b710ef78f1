"""navarena train"""

import dataclasses
from pathlib import Path
from typing import Any

import click

from navarena_gym.cli.display import progress_bar, show
from navarena_gym.cli.options import environment_options, output_dir_option
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.registration import TASK_IDS
from navarena_gym.storage.locks import lock_output

_count = click.IntRange(min=1)


@click.command("train")
@environment_options
@click.option("--recipe", help="A shipped recipe's name, or a YAML file.  [default: the environment's]")
@click.option("--steps", type=_count, help="In all. This and the options below override the recipe.")
@click.option("--imitation-steps", type=click.IntRange(min=0), help="Imitate the oracle for the first steps.")
@click.option("--recurrent/--no-recurrent", default=None, help="Give the policy an LSTM.")
@click.option("--num-envs", type=_count)
@click.option("--eval-split", help="Chooses the best checkpoint.  [default: val_seen]")
@click.option("--eval-every", type=_count, help="Steps between evaluations and checkpoints.")
@click.option("--eval-episodes", type=_count)
@click.option("--seed", type=click.IntRange(min=0))
@click.option(
    "--device", default="auto", show_default=True, help="cpu, cuda, cuda:1, mps, or auto for CUDA when present."
)
@click.option("--resume", is_flag=True, help="Go on from the folder's latest.zip.")
@output_dir_option
def command(
    env: str | None,
    env_args: dict[str, Any],
    recipe: str | None,
    device: str,
    resume: bool,
    output_dir: Path,
    **changes: Any,
) -> None:
    """Train a PPO baseline."""
    # Imported here, so that `navarena --help` needs no PyTorch.
    from navarena_agents.ppo.recipe import load_recipe, recipe_name_for
    from navarena_agents.ppo.training import Training

    if not (env or recipe):
        raise click.UsageError("Pass --env or --recipe.")
    if env:
        check_choice("environment", env, TASK_IDS)
    base = load_recipe(recipe or recipe_name_for(str(env)))
    given = {name: value for name, value in changes.items() if value is not None}
    settings = dataclasses.replace(base, env=env or base.env, env_args=base.env_args | env_args, **given)
    click.get_current_context().with_resource(lock_output(output_dir))
    training = Training(settings, output_dir, resume, device)
    show(f"Training on {training.device}.")
    with progress_bar() as bar:
        task = bar.add_task("steps", total=settings.steps, completed=training.model.num_timesteps)

        def report(point: dict[str, float]) -> None:
            line = "{steps:,} steps, {seconds:,.0f} s: success {success:.2f}, SPL {spl:.2f}".format(**point)
            bar.console.print(line, markup=False, highlight=False)

        try:
            training.run(lambda steps: bar.update(task, completed=steps), report)
        except KeyboardInterrupt:
            raise click.ClickException("Interrupted. The same command with --resume goes on from latest.zip.") from None
    last = training.history[-1]
    show(
        f"The simulator took {last['simulator_seconds'] / last['seconds']:.0%} of {last['seconds']:,.0f} s.",
        f"Wrote best.zip, latest.zip, curve.png, training.json and tensorboard/ to {output_dir}",
    )
