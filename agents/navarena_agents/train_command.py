"""navarena train"""

import dataclasses
from pathlib import Path
from typing import Any

import click

from navarena_gym.cli.display import progress_bar, show
from navarena_gym.cli.options import environment_options, imports_option, output_dir_option
from navarena_gym.storage.locks import lock_output

_count = click.IntRange(min=1)


@click.command("train")
@environment_options
@imports_option(expose_value=False)
@click.option("--recipe", help="A shipped recipe's name, or a YAML file.  [default: one that fits --env]")
@click.option("--steps", type=_count, help="In all. This and the options below override the recipe.")
@click.option("--imitation-steps", type=click.IntRange(min=0), help="Imitate the oracle for the first steps.")
@click.option("--recurrent/--no-recurrent", default=None, help="Give the policy an LSTM.")
@click.option("--num-envs", type=_count)
@click.option("--eval-split", help="The split on which checkpoints are compared.  [default: val_seen]")
@click.option("--eval-every", type=_count, help="Steps between evaluations and checkpoints.")
@click.option("--eval-episodes", type=_count)
@click.option(
    "--best-by",
    metavar="METRIC",
    help="Chooses the best checkpoint; -METRIC if lower is better.  [default: success plus SPL, or else the reward]",
)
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
    from navarena_agents.ppo.default_recipe import default_recipe
    from navarena_agents.ppo.recipe import load_recipe
    from navarena_agents.ppo.training import Training
    from navarena_agents.ppo.validation import Evaluation, shown_values

    given = {name: value for name, value in changes.items() if value is not None}
    if recipe:
        base, origin = load_recipe(recipe), f"the recipe {recipe}"
    elif env:
        base, origin = default_recipe(env, env_args)
        if given.get("imitation_steps"):  # An LSTM that the user did not ask for must not stand in the way.
            given.setdefault("recurrent", False)
    else:
        raise click.UsageError("Pass --env or --recipe.")
    settings = dataclasses.replace(base, env=env or base.env, env_args=base.env_args | env_args, **given)
    click.get_current_context().with_resource(lock_output(output_dir))
    training = Training(settings, output_dir, resume, device)
    show(f"Training on {training.device}, with {origin}.")
    with progress_bar() as bar:
        task = bar.add_task("steps", total=settings.steps, completed=training.model.num_timesteps)

        def report(evaluation: Evaluation) -> None:
            values = shown_values(evaluation, settings.best_by)
            scores = ", ".join(f"{'SPL' if name == 'spl' else name} {value:.2f}" for name, value in values.items())
            line = f"{evaluation['steps']:,} steps, {evaluation['seconds']:,.0f} s: {scores}"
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
