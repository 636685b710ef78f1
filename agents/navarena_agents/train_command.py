"""navarena train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from navarena_gym.cli.display import new_table, progress_bar, show
from navarena_gym.cli.options import environment_options, imports_option, output_dir_option
from navarena_gym.core.registry import import_reference
from navarena_gym.storage.locks import lock_output

if TYPE_CHECKING:
    from navarena_agents.training.processes import Processes
    from navarena_agents.training.progress import Callback
    from navarena_agents.training.run import Training

_count = click.IntRange(min=1)


def _parse_seeds(context: click.Context, option: click.Parameter, text: str | None) -> list[int]:
    if text is None:
        return []
    numbers = [click.IntRange(min=0)(part, option, context) for part in text.split(",")]
    seeds = list(dict.fromkeys(numbers) if len(numbers) > 1 else range(numbers[0]))
    if len(seeds) < 2:
        raise click.BadParameter("a spread needs at least two seeds. For one, pass --seed")
    return seeds


@click.command("train")
@environment_options
@imports_option(expose_value=False)
@click.option("--recipe", help="A shipped recipe's name, or a YAML file.  [default: the best one for --env]")
@click.option(
    "--init-from",
    metavar="CHECKPOINT",
    help="Fine-tune a zip from `navarena train`, or a shipped checkpoint. Without --recipe it brings its own.",
)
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
    "--seeds",
    metavar="N|A,B,C",
    callback=_parse_seeds,
    help="Train N seeds from 0, or these seeds, each in a subfolder, and report their mean and spread.",
)
@click.option(
    "--device", default="auto", show_default=True, help="cpu, cuda, cuda:1, mps, or auto for CUDA when present."
)
@click.option(
    "--callback",
    metavar="FILE.py:FUNCTION",
    callback=lambda context, option, name: name and import_reference(name, "callback", callable),
    help="Gets a dictionary of what TensorBoard gets, after each update and each evaluation.",
)
@click.option("--resume", is_flag=True, help="Go on from the folder's latest.zip.")
@output_dir_option
def command(
    env: str | None,
    env_args: dict[str, Any],
    recipe: str | None,
    seeds: list[int],
    device: str,
    callback: "Callback | None",
    resume: bool,
    output_dir: Path,
    **changes: Any,
) -> None:
    """Train a baseline by PPO, by imitation of the oracle, or by one after the other."""
    # Imported here, so that `navarena --help` needs no PyTorch.
    from navarena_agents.training.history import summarise_seeds
    from navarena_agents.training.processes import Processes
    from navarena_agents.training.run import Training
    from navarena_agents.training.starting import choose_recipe

    given = {name: value for name, value in changes.items() if value is not None}
    if seeds and "seed" in given:
        raise click.UsageError("Pass --seed or --seeds, not both.")
    folders: dict[int | None, Path] = {seed: output_dir / f"seed-{seed}" for seed in seeds}
    folders = folders or {given.get("seed"): output_dir}
    processes, context = Processes(), click.get_current_context()
    context.call_on_close(processes.leave)
    if processes.is_first:
        context.with_resource(lock_output(output_dir))
        if seeds and not resume and (output_dir / "seeds.json").exists():
            raise click.ClickException(f"{output_dir} already holds a run. Pass --resume, or choose another folder.")
    for seed, folder in folders.items():
        # Only the first process can see the folder, so under torchrun every flag must be given again.
        stored = folder if resume and processes.count == 1 else None
        settings, origin = choose_recipe(
            env, env_args, recipe, stored, given if seed is None else given | {"seed": seed}
        )
        _train(Training(settings, folder, resume, device, processes), origin, folder, processes, callback)
    if seeds and processes.is_first:
        table = new_table("metric", "mean", "standard deviation", "lowest", "highest", numbers_from=1)
        for name, spread in summarise_seeds(output_dir, folders.values()).items():
            table.add_row(name, *(f"{spread[key]:.3f}" for key in ("mean", "deviation", "lowest", "highest")))
        show(f"The best checkpoints of {len(seeds)} seeds, on the split that chose them:", table)


def _train(
    training: "Training", origin: str, folder: Path, processes: "Processes", callback: "Callback | None"
) -> None:
    from navarena_agents.training.history import shown_values
    from navarena_agents.training.validation import Evaluation

    recipe = training.recipe
    if not processes.is_first:
        training.run(lambda steps: None, lambda evaluation: None)
        return
    where = f" in each of {processes.count} processes" * (processes.count > 1)
    what = f"Fine-tuning {recipe.init_from}" if recipe.init_from else "Training"
    show(f"{what} on {training.device}{where}, with {origin}.")
    if training.fresh_tensors:
        show(f"It has no weights that fit these, so they start afresh: {', '.join(training.fresh_tensors)}")
    with progress_bar() as bar:
        task = bar.add_task("steps", total=recipe.steps, completed=training.learner.steps)

        def report(evaluation: Evaluation) -> None:
            values = shown_values(evaluation, recipe.best_by)
            scores = ", ".join(f"{'SPL' if name == 'spl' else name} {value:.2f}" for name, value in values.items())
            line = f"{evaluation['steps']:,} steps, {evaluation['seconds']:,.0f} s: {scores}"
            bar.console.print(line, markup=False, highlight=False)

        try:
            training.run(lambda steps: bar.update(task, completed=steps), report, callback)
        except KeyboardInterrupt:
            raise click.ClickException("Interrupted. The same command with --resume goes on from latest.zip.") from None
    last = training.history[-1]
    show(
        f"The simulator took {last['simulator_seconds'] / last['seconds']:.0%} of {last['seconds']:,.0f} s.",
        f"Wrote best.zip, latest.zip, curve.png, training.json and tensorboard/ to {folder}",
    )
