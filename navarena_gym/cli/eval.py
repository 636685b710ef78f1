"""navarena eval"""

import dataclasses
from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.agents.agent import TRACKS
from navarena_gym.benchmark.agents.checkpoints import checkpoints_in
from navarena_gym.benchmark.running.evaluation import split_settings
from navarena_gym.cli.config_file import CUSTOM_EVALUATION
from navarena_gym.cli.display import show
from navarena_gym.cli.options import (
    agent_options,
    environment_options,
    episode_options,
    execution_options,
    metric_options,
    output_dir_option,
    resume_options,
)
from navarena_gym.cli.results import exit_if_any_failed, groups_table, metrics_table, run_and_report
from navarena_gym.compat import EvalCfg, Evaluator


@click.command("eval")
@environment_options
@click.option(
    "--agent-class", help="A name from `navarena list`, module:Class or file.py:Class.  [default: the checkpoint's]"
)
@agent_options
@episode_options
@click.option(
    "--track",
    type=click.Choice(TRACKS),
    help="On full the agent is also given the goal, reference path, pose and navmesh.  [default: onboard]",
)
@metric_options
@execution_options
@resume_options
@output_dir_option
def command(output_dir: Path, **options: Any) -> None:
    """Score an agent on a split."""
    if config := click.get_current_context().meta.get(CUSTOM_EVALUATION):
        _run_custom_evaluator(config, output_dir, options)
        return
    settings, execution = split_settings(options)
    folder = Path(settings.ckpt_path or "").expanduser()
    checkpoints = checkpoints_in(folder, settings.agent_class) if settings.ckpt_path and folder.is_dir() else []
    if not checkpoints:
        exit_if_any_failed(run_and_report(settings, execution, output_dir), output_dir)
        return
    stems = [path.stem for path in checkpoints]
    outputs = {path: output_dir / (path.stem if stems.count(path.stem) == 1 else path.name) for path in checkpoints}
    results = {
        path: run_and_report(dataclasses.replace(settings, ckpt_path=str(path)), execution, outputs[path])
        for path in checkpoints
    }
    show(groups_table("checkpoint", {path.name: one for path, one in results.items()}))
    for path, one in results.items():
        exit_if_any_failed(one, outputs[path])


def _run_custom_evaluator(config: EvalCfg, output_dir: Path, options: dict[str, Any]) -> None:
    context = click.get_current_context()
    for name in options.keys() - {"imports", "num_episodes", "agent_class", "isolate"}:
        if context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE and options[name]:
            raise click.UsageError(f"A registered evaluator or environment takes {name} only from its config.")
    config.run_id, config.agent.agent_type = None, options["agent_class"]
    config.eval_settings |= {"output_path": str(output_dir)} | (
        {"num_episodes": options["num_episodes"]} if options["num_episodes"] else {}
    )
    results = Evaluator.init(config).eval()
    if results:  # A subclass's own `eval` may return nothing.
        show(metrics_table(results), f"Wrote results.json and episodes.jsonl to {output_dir}")
        if results["failed_episodes"]:
            raise click.ClickException(f"{results['failed_episodes']} episodes failed; episodes.jsonl has the errors.")
