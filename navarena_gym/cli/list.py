"""navarena list"""

import warnings

import click

from navarena_gym.cli.display import new_table, show
from navarena_gym.compat.configs import NATIVE
from navarena_gym.core.registry import AGENTS, ENVS, EVALUATORS, FORMATS, METRICS, REPLAYERS
from navarena_gym.envs.registration import HABITAT_LAB_ID, TASK_IDS, task_of


@click.command("list")
def command() -> None:
    """Show the environments, their protocols, and the agents and other plugins."""
    table = new_table("environment", "protocols")
    for env_id in list(TASK_IDS):
        try:
            table.add_row(env_id, ", ".join(protocol.name for protocol in task_of(env_id).protocols))
        except Exception as error:  # A broken plugin must not hide the others.
            warnings.warn(f"The task of {env_id} is broken: {error!r}", stacklevel=1)
    table.add_row(HABITAT_LAB_ID, "(any habitat-lab config)")
    for name in ENVS.working_names():
        if name != NATIVE:
            table.add_row(f"NavArena/{name}-v0", "(a plugin)")
    show(table)
    for registry in (AGENTS, EVALUATORS, FORMATS, METRICS, REPLAYERS):
        if names := registry.working_names():
            show(f"{registry.kind.title()}s: {', '.join(names)}")
