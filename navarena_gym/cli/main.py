"""The entry point: gathers the commands, and turns bad input into a message rather than a traceback."""

import importlib
import io
import sys
import warnings
from typing import Any

import click

import navarena_gym
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.registry import Registry

_COMMANDS = (
    "collect",
    "compare",
    "data",
    "eval",
    "export",
    "forge",
    "generate",
    "list",
    "merge",
    "metrics",
    "replay",
    "run",
    "score",
    "serve",
    "table",
    "warm",
)
_PLUGINS = Registry("command")


class _Commands(click.Group):
    """Imports a command only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_COMMANDS, *_PLUGINS.names()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            return importlib.import_module(f"navarena_gym.cli.{cmd_name}").command
        if cmd_name not in _PLUGINS.names():
            return None
        try:
            return _PLUGINS.get(cmd_name)
        except NavArenaError as error:
            click.echo(f"Warning: {error}", err=True)
            return None

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (NavArenaError, OSError) as error:
                raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(navarena_gym.__version__)
def main() -> None:
    """Embodied navigation benchmarks on a CPU."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Hindi name must not end a run on an ASCII terminal.
