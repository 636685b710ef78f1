"""navarena eval"""

import dataclasses
import re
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
    agent_timeout_option,
    environment_options,
    episode_options,
    metric_options,
    output_dir_option,
    resume_options,
)
from navarena_gym.cli.results import exit_if_any_failed, groups_table, metrics_table, run_and_report
from navarena_gym.compat import EvalCfg, Evaluator


def _parse_shard(context: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    """n/n is 0/n, so that a job array may count from 0 or from 1."""
    match = re.fullmatch(r"(\d+)/([1-9]\d*)", text)
    if not match or int(match[1]) > int(match[2]):
        raise click.BadParameter(f"{text!r} is not of the form I/N, with I at most N")
    return int(match[1]), int(match[2])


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
@click.option("--batch-size", type=click.IntRange(min=1), help="Episodes at once, for an agent with act_batch.")
@click.option("--workers", type=click.IntRange(min=1), help="Processes, each with its own copy of the agent.")
@click.option(
    "--devices",
    default="",
    metavar="0,1",
    callback=lambda _, __, text: re.findall(r"[\w-]+", text.replace("cuda:", "")),
    help="CUDA devices to deal out to the workers, counted within CUDA_VISIBLE_DEVICES.",
)
@click.option("--ray-address", help="Run the workers on this Ray cluster.")
@click.option("--ray-gpus", type=click.FloatRange(min=0), default=0.0, help="GPUs for each of Ray's workers.")
@click.option(
    "--shard", default="0/1", metavar="I/N", callback=_parse_shard, help="Run one of N parts, for `navarena merge`."
)
@agent_timeout_option
@resume_options
@output_dir_option
def command(output_dir: Path, **options: Any) -> None:
    """Score an agent on a split."""
    if config := click.get_current_context().meta.get(CUSTOM_EVALUATION):
        _run_custom_evaluator(config, output_dir, options)
        return
    # Only a process of its own can be got rid of when the agent is stuck in native code.
    settings, execution = split_settings(options | {"isolate": options["agent_timeout"] is not None})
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
    for name in options.keys() - {"imports", "num_episodes", "agent_class"}:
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
