"""navarena metrics"""

from collections.abc import Sequence

import click

from navarena_gym.benchmark.results.records import to_json
from navarena_gym.cli.display import new_table, show
from navarena_gym.cli.options import packs_option
from navarena_gym.metrics import MetricRegistry, create_default_registry, load_pack

_format_option = click.option(
    "--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True
)


@click.group("metrics")
def command() -> None:
    """Show the metrics, and those of packs."""


@command.command("list")
@packs_option
@click.option("--category")
@_format_option
def list_metrics(packs: Sequence[str], category: str | None, form: str) -> None:
    """List the metrics."""
    definitions = _registry_with(packs).list_metrics(category)
    table = new_table("name", "category", "unit", "better", "description")
    for one in definitions:
        table.add_row(one.name, one.category, one.unit, "higher" if one.higher_is_better else "lower", one.description)
    show(table if form == "table" else to_json([one.as_json() for one in definitions], indent=2))


@command.command()
@click.argument("name")
@packs_option
@_format_option
def describe(name: str, packs: Sequence[str], form: str) -> None:
    """Show all that is known of one metric."""
    details, table = _registry_with(packs).get(name).as_json(), new_table("key", "value")
    for key, value in details.items():
        table.add_row(key, ", ".join(value) if isinstance(value, tuple) else str(value))
    show(table if form == "table" else to_json(details, indent=2))


def _registry_with(packs: Sequence[str]) -> MetricRegistry:
    registry = create_default_registry()
    for pack in packs:
        load_pack(pack, registry)
    return registry
