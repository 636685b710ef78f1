"""The entry point: gathers the commands, and turns bad input into a message rather than a traceback."""

import importlib
import io
import sys
import warnings
from importlib.metadata import entry_points
from typing import Any

import click

import navarena_gym
from navarena_gym.core.errors import NavArenaError

_COMMANDS = ("collect", "data", "eval", "list")
_PLUGINS = "navarena.commands"


class _Commands(click.Group):
    """Imports a command only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_COMMANDS, *entry_points(group=_PLUGINS).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            return importlib.import_module(f"navarena_gym.cli.{cmd_name}").command
        return next((plugin.load() for plugin in entry_points(group=_PLUGINS, name=cmd_name)), None)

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
