"""navarena merge"""

from collections.abc import Sequence
from pathlib import Path

import click

from navarena_gym.benchmark.agents.calling import exit_is_an_error
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.scoring import merge_shards
from navarena_gym.cli.options import imports_option, may_differ_option, output_dir_option
from navarena_gym.cli.results import exit_if_any_failed, show_results


@click.command("merge")
@click.argument("shards", nargs=-1, required=True)
@imports_option(expose_value=False)
@may_differ_option
@output_dir_option
def command(shards: Sequence[str], may_differ: Sequence[str], output_dir: Path) -> None:
    """Join the folders of `navarena eval --shard` or `collect --shard` into one run or dataset."""
    with exit_is_an_error():
        results = merge_shards(list(map(RunFolder, shards)), RunFolder(output_dir), may_differ)
    show_results(results)
    exit_if_any_failed(results, output_dir)
