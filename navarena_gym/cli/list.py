"""navarena list"""

import click
import gymnasium

from navarena_gym.benchmark.agent_loading import agent_names
from navarena_gym.cli.display import new_table, show
from navarena_gym.envs.making import environment_ids
from navarena_gym.tasks.catalogue import TASKS


@click.command("list")
def command() -> None:
    """Show the environments, their protocols, and the agents."""
    table = new_table("environment", "protocols")
    for env_id in environment_ids():
        table.add_row(env_id, ", ".join(TASKS[gymnasium.spec(env_id).kwargs["task"]].protocols))
    show(table, f"Agents: {', '.join(agent_names())}")
