"""The page of `navarena compare`: which run is better, and the episodes that one won and the other lost."""

import os
import urllib.parse
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.comparison import (
    difference_rows,
    differences_in_settings,
    paired_differences,
    verdicts,
)
from navarena_gym.benchmark.results.records import key_of
from navarena_gym.benchmark.results.report.charts import outcome_name, with_unit
from navarena_gym.benchmark.results.report.episodes import describe_episode, describe_walk, list_data
from navarena_gym.benchmark.results.report.page import episode_list, page, paragraph, table
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import REPORTED_APART, counted_rows, headline, leading_metrics

_COMPARED = ("spl", "ndtw", "distance_to_goal")
# In the order of the list.
_VERDICTS = {
    "only_B": "Only B succeeded.",
    "only_A": "Only A succeeded.",
    "more_B": "B reached more of the goals.",
    "more_A": "A reached more of the goals.",
    "as_many": "Each reached as many of the goals, but not all.",
    "neither": "Neither succeeded.",
    "both": "Both succeeded.",
}


def render_comparison(first: RunFolder, second: RunFolder, page_folder: Path) -> str:
    """Return a page for `page_folder` that compares the run `second`, which is B, with the baseline `first`, A."""
    transcripts: list[str] = []
    data, differences = _episodes(first, second, page_folder, transcripts), paired_differences(first, second)
    episodes, counted = data["episodes"], counted_rows(data["episodes"])
    counts, settings = Counter(episode["outcome"] for episode in counted), differences_in_settings(first, second)
    names, scope, whole = _distinct_names(first.path, second.path), None, None
    if apart := len(episodes) - len(counted):
        scope = f"Over the {len(counted):,} episodes that count, without the {apart:,} of {REPORTED_APART}."
        whole = f"Over all {len(episodes):,} episodes, with the {apart:,} of {REPORTED_APART}."
    rows = ([outcome_name(name), f"{counts[name]:,}", meaning] for name, meaning in _VERDICTS.items() if counts[name])
    parts = [
        paragraph(f"A is {names[0]}: {headline(first.results())}.", "aside"),
        paragraph(f"B is {names[1]}: {headline(second.results())}.", "aside"),
        *(paragraph(line, "verdict") for line in verdicts(differences, "A", "B")),
        *(paragraph(line, "remark") for line in _crashes(episodes)),
        "<h2>Paired differences</h2>",
        paragraph(scope, "aside counted"),
        table(["metric", "A", "B", "B less A", "95% interval", "episodes"], difference_rows(differences)),
        "<h2>Which run succeeded</h2>",
        paragraph(scope, "aside counted"),
        table(["outcome", "episodes", "meaning"], rows, "numbers key"),
        "<h2>Episodes, those that differ first</h2>",
        paragraph(whole, "aside counted"),
        episode_list(data | {"meanings": _VERDICTS}),
        "<h2>Settings that differ</h2>",
        table(["setting", "A", "B"], ([name, *pair] for name, pair in settings.items()), "text")
        if settings
        else paragraph("No setting differs."),
    ]
    return page(f"{names[1]} against {names[0]}", parts, transcripts)


def _distinct_names(*folders: Path) -> list[str]:
    """The end of each path, with as many folders as it takes to tell them apart."""
    paths = [folder.resolve().parts for folder in folders]
    depths = range(1, max(map(len, paths)) + 1)
    depth = next((depth for depth in depths if paths[0][-depth:] != paths[1][-depth:]), 1)
    return [Path(*parts[-depth:]).as_posix() for parts in paths]


def _crashes(episodes: list[dict[str, Any]]) -> Iterator[str]:
    for run, name in enumerate("AB"):
        if count := sum(bool(episode["walks"][run]["error"]) for episode in episodes):
            yield f"{name} failed with an error in {count:,} of {len(episodes):,} episodes, scored as far as they went."


def _episodes(first: RunFolder, second: RunFolder, page_folder: Path, transcripts: list[str]) -> dict[str, Any]:
    results = first.results()
    columns = leading_metrics([name for name in results["metrics"] if name in second.results()["metrics"]], _COMPARED)
    before = {key_of(one): (one["metrics"], describe_walk(one, transcripts, "A")) for one in first.finished_records()}
    episodes = []
    for record in second.finished_records():
        if key_of(record) in before:
            metrics, walk = before[key_of(record)]
            walks = [walk, describe_walk(record, transcripts, "B")]
            values = [_difference(name, metrics, record["metrics"]) for name in columns]
            episodes.append(describe_episode(record, _verdict(walks[0], walks[1], record["goal_count"]), values, walks))
    episodes.sort(key=lambda episode: list(_VERDICTS).index(episode["outcome"]))
    headings = [f"change in {with_unit(name)}" for name in columns]
    radius, folders = results["run"]["settings"]["success_distance"], [first.path, second.path]
    addresses = [_address(folder, page_folder) for folder in folders]
    return list_data(episodes, headings, first.floors() | second.floors(), radius, addresses)


def _verdict(first: Mapping[str, Any], second: Mapping[str, Any], goal_count: int) -> str:
    if lead := second["reached"] - first["reached"]:
        return f"{'more' if goal_count > 1 else 'only'}_{'B' if lead > 0 else 'A'}"
    return "both" if first["reached"] >= max(goal_count, 1) else "as_many" if first["reached"] else "neither"


def _address(folder: Path, page_folder: Path) -> str:
    folder, page_folder = folder.resolve(), page_folder.resolve()
    if folder.drive != page_folder.drive:
        return folder.as_uri()
    return urllib.parse.quote(os.fsencode(Path(os.path.relpath(folder, page_folder)).as_posix()))


def _difference(name: str, before: Mapping[str, float], after: Mapping[str, float]) -> float | None:
    return after[name] - before[name] if name in before and name in after else None
