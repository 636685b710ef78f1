"""navarena compare"""

import statistics
from collections.abc import Sequence

import click

from navarena_gym.benchmark.results.comparison import paired_differences
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.settings import differing_settings
from navarena_gym.cli.display import new_table, show


@click.command("compare")
@click.argument("baseline")
@click.argument("others", nargs=-1, required=True)
def command(baseline: str, others: Sequence[str]) -> None:
    """Give each run's paired differences from the first, and the settings that differ."""
    results = {name: RunFolder(name).results() for name in (baseline, *others)}
    for other in others:
        table = new_table("metric", baseline, other, "difference", "95% interval", "episodes", numbers_from=1)
        for name, one in paired_differences(RunFolder(baseline), RunFolder(other)).items():
            interval = "{:+.3f} to {:+.3f}".format(*one["ci95"])
            table.add_row(
                name, *(f"{mean:.3f}" for mean in one["means"]), f"{one['mean']:+.3f}", interval, str(one["episodes"])
            )
        runs = results[baseline]["run"], results[other]["run"]
        unrecorded = runs[0].keys() ^ runs[1].keys()  # An earlier release did not write these down.
        differences = differing_settings(*runs, ignored=["navmeshes", *unrecorded])
        navmeshes = [{scene: navmesh["sha256"] for scene, navmesh in run["navmeshes"].items()} for run in runs]
        differences |= {
            f"navmesh of {scene}": pair for scene, pair in differing_settings(*navmeshes).items() if all(pair)
        }
        settings = new_table("setting", baseline, other)
        for name, pair in differences.items():
            settings.add_row(name, *map(str, pair))
        show(table, settings if differences else "No setting differs.")
    if len(results) > 2:
        spread = new_table("metric", f"mean of {len(results)} runs", "standard deviation", numbers_from=1)
        for name in results[baseline]["metrics"]:
            if all(name in one["metrics"] for one in results.values()):
                means = [one["metrics"][name]["mean"] for one in results.values()]
                spread.add_row(name, f"{statistics.fmean(means):.3f}", f"{statistics.stdev(means):.3f}")
        show(spread)
