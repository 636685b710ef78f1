"""`navarena run`: Python, with `habitat_sim` supplied by the native simulator."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import click

from navarena_gym.dropin.launching import environment_changes
from navarena_gym.dropin.versions import VERSIONS


class _RunCommand(click.Command):
    """Reads its own options only at the front, so that the script gets all of the rest, even `--help`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else ""
        own = {"--habitat-version": 2, "-h": 1, "--help": 1}.get(first, int(first.startswith("--habitat-version=")))
        return super().parse_args(ctx, [*args[:own], "--", *args[own:]])


@click.command("run", cls=_RunCommand)
@click.option(
    "--habitat-version",
    type=click.Choice(VERSIONS),
    help="The habitat-sim to follow where releases differ. By default, that of the habitat-lab in use.",
)
@click.argument("words", nargs=-1, required=True, metavar="SCRIPT [ARGS] | -m MODULE [ARGS]")
def command(habitat_version: str | None, words: tuple[str, ...]) -> None:
    """Run code that was written for Habitat, on the native simulator.

    This is `python`, except that `import habitat_sim` gives NavArena Gym, in the script and in every worker that it
    starts. The exit status is the script's. In place of a script you may name a program that starts this Python, such
    as torchrun, pytest or bash.
    """
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    environment = {**os.environ, "PATH": search_path, **environment_changes(habitat_version)}
    is_for_python = words[0].startswith("-") or words[0].endswith(".py") or Path(words[0]).is_file()
    program = None if is_for_python else shutil.which(words[0], path=search_path)
    if words[0].endswith((".sh", ".bash")):
        raise click.UsageError(f"{words[0]} is a shell script. Run it as: navarena run bash {words[0]}")
    arguments = [program, *words[1:]] if program else [sys.executable, *words]
    if os.name != "posix":
        sys.exit(subprocess.call(arguments, env=environment))
    # The script takes this process over, so signals from a terminal or a scheduler reach it directly.
    os.execve(arguments[0], arguments, environment)
