"""navarena mcp"""

import os
import sys
from pathlib import Path
from typing import Any, TextIO

import click

from navarena_agents.chat.mcp_server import McpClient, serve
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.running.evaluation import Evaluation, split_settings
from navarena_gym.cli import eval as eval_command
from navarena_gym.cli.options import environment_options
from navarena_gym.cli.results import exit_if_any_failed, show_results
from navarena_gym.core.errors import import_extra

_STDOUT, _STDERR = 1, 2
# The client is the agent, and plays one episode at a time in this process.
_NOT_OFFERED = (
    *("agent_class", "ckpt_path", "trust_checkpoint", "allow_changed_code", "agent_timeout"),
    *("concurrency", "batch_size", "workers", "devices", "ray_address", "ray_gpus"),
)


def _take_stdout() -> TextIO:
    """Return the standard output, and send whatever else is printed, even by native code, to the standard error."""
    sys.stdout.flush()
    output = os.fdopen(os.dup(_STDOUT), "w", encoding="utf-8", newline="\n")
    os.dup2(_STDERR, _STDOUT)
    return output


class _QuietCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--import` runs users' code, which may print."""
        if set(args) & set(ctx.help_option_names):
            return super().parse_args(ctx, args)
        with _take_stdout() as output:
            try:
                return super().parse_args(ctx, args)
            finally:
                sys.stdout.flush()
                os.dup2(output.fileno(), _STDOUT)


@click.command("mcp", cls=_QuietCommand)
@environment_options
def command(output_dir: Path, **options: Any) -> None:
    """Score an MCP client, which plays a split through tools over stdio."""
    output = _take_stdout()
    import_extra("mcp.server.lowlevel", "mcp", "navarena mcp")
    settings, execution = split_settings(options | {"agent_class": McpClient})
    if results := serve(Evaluation(settings, execution, RunFolder(output_dir)), output):
        show_results(results)
        exit_if_any_failed(results, output_dir)
    else:
        click.echo(f"The client left before the end. {output_dir} has the episodes that ended: go on with --resume.")


command.params = [flag for flag in eval_command.command.params if flag.name not in _NOT_OFFERED]
