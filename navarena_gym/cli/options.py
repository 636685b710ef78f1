"""The options that several commands share."""

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from navarena_gym.benchmark.agents.calling import exit_is_an_error
from navarena_gym.cli.config_file import MAPPINGS, read_config
from navarena_gym.core.registry import import_users_code
from navarena_gym.storage.settings_files import Loader

Command = Callable[..., Any]

_COUNT = click.IntRange(min=1)
_SOURCE_OPTIONS = {
    "split": "A split of the dataset, or a built-in one.",
    "dataset": "A release in the data folder, such as gibson/v2.",
    "data_root": "The folder that holds datasets/ and scene_datasets/.",
    "dataset_path": "An episode file, or a folder of Parquet episodes.",
    "protocol": "A named protocol.  [default: official]",
}
# Values that are names, however much they look like numbers: HSSD has a scene called 102344049.
_TEXT_ARGUMENTS = (*_SOURCE_OPTIONS, "scene", "scenes", "navmesh_path")


def parse_assignments(context: click.Context, option: click.Parameter, assignments: Sequence[str]) -> dict[str, Any]:
    """Read K=V pairs, over the same mapping of a config file.

    V is a number, true or false, or a [list] where it reads as one, and otherwise the text as typed.
    """
    settings = dict(context.meta.get(MAPPINGS, {}).get(option.name, {}))
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not (key and equals):
            raise click.BadParameter(f"{assignment!r} is not of the form KEY=VALUE")
        settings[key] = _parse_value(text, yaml.BaseLoader if key in _TEXT_ARGUMENTS else Loader)
    return settings


def _parse_value(text: str, loader: Any) -> Any:
    is_list = text.startswith("[") and text.endswith("]")
    if is_list or re.fullmatch(r"[-+]?(0|[1-9]\d*)?(\.\d+)?([eE][-+]?\d+)?|[Tt]rue|[Ff]alse|null", text):
        try:
            return yaml.load(text, loader) if text else text
        except (yaml.YAMLError, ValueError):  # The latter is for such as a 13th month.
            pass
    return text


def _import_sources(context: click.Context, option: click.Parameter, sources: Sequence[str]) -> list[str]:
    with exit_is_an_error():
        return [source for source in sources if import_users_code(source)]


env_arg_option = click.option(
    "--env-arg",
    "env_args",
    multiple=True,
    metavar="K=V",
    callback=parse_assignments,
    help="Any other argument of gymnasium.make, such as max_steps=100 or sensors=[depth].",
)
imports_option = functools.partial(
    click.option,
    "--import",
    "imports",
    multiple=True,
    callback=_import_sources,
    help="A module or .py file that registers tasks or other extensions.",
)
may_differ_option = click.option(
    "--may-differ",
    multiple=True,
    metavar="NAME",
    help="An --agent-arg or --env-arg that may differ between the parts of the run. The results will say so.",
)
packs_option = click.option("--pack", "packs", multiple=True, help="A metric pack: a module or .py file.")


def metric_options(command: Command) -> Command:
    """Add `--pack` and `--metric` to `command`."""
    text = "One more metric: a name, or file.py:function for a function of a trajectory."
    return packs_option(click.option("--metric", "metrics", multiple=True, help=text)(command))


def environment_options(command: Command) -> Command:
    """Add the options that choose an environment to `command`, which receives them as `env` and `env_args`."""

    @functools.wraps(command)
    def gathered(env_args: dict[str, Any], **options: Any) -> Any:
        flags = {name: value for name in _SOURCE_OPTIONS if (value := options.pop(name)) is not None}
        return command(env_args={**env_args, **flags}, **options)

    options = [
        click.option(
            "--env", metavar="ID", help="An id, such as NavArena/R2R-CE-v0. A checkpoint or recipe names its own."
        ),
        *(click.option(f"--{name.replace('_', '-')}", help=text) for name, text in _SOURCE_OPTIONS.items()),
        env_arg_option,
        click.option(
            "--config",
            envvar="CONFIG_FILE",
            is_eager=True,
            expose_value=False,
            callback=read_config,
            show_envvar=True,
            help="A YAML file of these settings.",
        ),
    ]
    return _with_options(gathered, *options)


def agent_options(command: Command) -> Command:
    """Add the options that configure an agent to `command`, with `--import` and `--seed`."""
    options = [
        click.option(
            "--agent-arg",
            "agent_args",
            multiple=True,
            metavar="K=V",
            callback=parse_assignments,
            help="A setting for the agent.",
        ),
        click.option("--ckpt-path", help="A checkpoint's file or name, or for eval a folder of them."),
        click.option("--trust-checkpoint", is_flag=True, help="Allow unpickling it, which runs any code in it."),
        imports_option(),
        click.option("--seed", default=0, show_default=True, help="With an episode's key, decides its randomness."),
    ]
    return _with_options(command, *options)


def resume_options(command: Command) -> Command:
    """Add to `command` the options that go on with a stored run."""
    options = [
        click.option("--resume", is_flag=True, help="Go on with the folder's run."),
        click.option("--retry-failed", is_flag=True, help="With --resume: run its failed episodes again."),
        click.option(
            "--allow-changed-code",
            is_flag=True,
            help="With --resume: go on although the agent's code has changed. The results will say so.",
        ),
        may_differ_option,
    ]
    return _with_options(command, *options)


def _parse_shard(context: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    """n/n is 0/n, so that a job array may count from 0 or from 1."""
    match = re.fullmatch(r"(\d+)/([1-9]\d*)", text)
    if not match or int(match[1]) > int(match[2]):
        raise click.BadParameter(f"{text!r} is not of the form I/N, with I at most N")
    return int(match[1]), int(match[2])


def execution_options(command: Command) -> Command:
    """Add the options that spread a run over threads, processes and machines to `command`."""

    @functools.wraps(command)
    def isolated(**options: Any) -> Any:
        # Only a process of its own can be got rid of when the agent is stuck in native code.
        return command(isolate=options["agent_timeout"] is not None, **options)

    return _with_options(
        isolated,
        click.option("--concurrency", type=_COUNT, help="Episodes at once in a process, for an agent that waits."),
        click.option("--batch-size", type=_COUNT, help="Episodes at once, for an agent with act_batch."),
        click.option("--workers", type=_COUNT, help="Processes, each with its own copy of the agent."),
        click.option(
            "--devices",
            default="",
            metavar="0,1",
            callback=lambda _, __, text: re.findall(r"[\w-]+", text.replace("cuda:", "")),
            help="CUDA devices to deal out to the workers, counted within CUDA_VISIBLE_DEVICES.",
        ),
        click.option("--ray-address", help="Run the workers on this Ray cluster."),
        click.option("--ray-gpus", type=click.FloatRange(min=0), default=0.0, help="GPUs for each of Ray's workers."),
        click.option(
            "--shard", default="0/1", metavar="I/N", callback=_parse_shard, help="One of N parts, for `navarena merge`."
        ),
        click.option(
            "--agent-timeout",
            type=click.FloatRange(min=0, min_open=True),
            metavar="SECONDS",
            help="Fail an episode in which one call to the agent takes longer.  [default: no limit]",
        ),
    )


def episode_options(command: Command) -> Command:
    """Add the options that choose a part of a split to `command`."""
    return _with_options(
        command,
        click.option("--sample", type=_COUNT, help="Run this many episodes, spread evenly over the split's scenes."),
        click.option("--num-episodes", type=_COUNT, help="Run only the split's first episodes."),
        click.option("--first-episode", type=click.IntRange(min=0), default=0, help="Pass over this many first."),
        click.option("--episode-id", "episode_ids", multiple=True, help="Run only these episodes."),
    )


def _with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


data_root_option = click.option("--data-root", help="The data folder.  [default: the first that is found, or ./data]")


output_dir_option = click.option(
    "--output-dir",
    envvar="OUTPUT_DIR",
    show_envvar=True,
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    callback=lambda context, option, path: path.expanduser(),
    help="Where to write.",
)


def numbered(path: Path, count: int) -> list[Path]:
    """Return `count` files to write: `path` itself for one, and otherwise its name with -1, -2 and so on."""
    return [path] if count == 1 else [path.with_stem(f"{path.stem}-{number}") for number in range(1, count + 1)]
