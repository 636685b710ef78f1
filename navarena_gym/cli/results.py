"""Running with a progress bar, and showing the results."""

from pathlib import Path
from typing import Any

import click

from navarena_gym.benchmark.demonstrations import FrameWriter
from navarena_gym.benchmark.evaluation import Run, evaluate
from navarena_gym.benchmark.records import Record
from navarena_gym.benchmark.summary import REPORTED_APART
from navarena_gym.cli.display import new_table, progress_bar, show

_COUNTS = {
    "failed_episodes": "failed; they are scored as far as they went",
    "unreachable_episodes": "have an unreachable goal; they score 0, with straight-line distances",
    "zero_length_episodes": "start at their goal",
}


def run_and_report(run: Run, output_dir: Path, frames: FrameWriter | None = None) -> dict[str, Any]:
    errors: list[str] = []
    with progress_bar() as bar:
        task = bar.add_task(run.env.episodes.info.split, total=run.episode_count)

        def advance(record: Record) -> None:
            bar.advance(task)
            if record["error"]:
                errors.append(f"episode {record['episode_id']}:\n{record['error']}")

        results = evaluate(run, output_dir, advance, frames)
    _show_results(results)
    show(f"Wrote {'frames/, ' if frames else ''}results.json and episodes.jsonl to {output_dir}")
    if errors:
        raise click.ClickException(f"{len(errors)} episodes failed. The first was {errors[0]}")
    return results


def _show_results(results: dict[str, Any]) -> None:
    run = results["run"]
    data = "generated data" if run["generated"] else run["dataset"]
    count = f"{results['episodes']:,} episodes"
    if len(results["tiers"]) > 1 and (apart := results["tiers"].get(REPORTED_APART)):
        count += f" and, apart from the mean, {apart['episodes']:,} of {REPORTED_APART}"
    if run["partial"]:
        count += " (a partial run" + (f", of {run['split_episodes']:,})" if run["split_episodes"] else ")")
    protocol = f"{run['protocol']} protocol"
    if run["protocol_overrides"]:
        protocol += f" with other {', '.join(run['protocol_overrides'])}"
    show(f"{run['agent']} on {run['env']}, {run['split']} ({data}), {protocol}, {run['track']} track, {count}")
    show(*(f"Warning: {warning}" for warning in run["warnings"]))
    if not results["metrics"]:
        show("This split has no goals, so it has no scores. The trajectories are recorded.")
        return
    tiers = results["tiers"] if len(results["tiers"]) > 1 else {}
    table = new_table("metric", "mean", "95% interval", *tiers, numbers_from=1)
    for name, estimate in results["metrics"].items():
        by_tier = (f"{tier['metrics'][name]['mean']:.3f}" if name in tier["metrics"] else "" for tier in tiers.values())
        table.add_row(name, f"{estimate['mean']:.3f}", "{:.3f} to {:.3f}".format(*estimate["ci95"]), *by_tier)
    show(table, *(f"{results[key]:,} episodes {meaning}." for key, meaning in _COUNTS.items() if results[key]))
