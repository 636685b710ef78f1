"""The page of `navarena compare`: paired differences, and the episodes that one run won and the other lost."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from navarena_gym.benchmark.results.comparison import difference_rows, differences_in_settings
from navarena_gym.benchmark.results.records import key_of
from navarena_gym.benchmark.results.report.charts import with_unit
from navarena_gym.benchmark.results.report.episodes import describe_episode, describe_walk, list_data
from navarena_gym.benchmark.results.report.page import episode_list, page, paragraph, table
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import headline, leading_metrics

_COMPARED = ("spl", "ndtw", "distance_to_goal")
# By whether A and B succeeded, in the order of the list.
_VERDICTS = {(False, True): "only_B", (True, False): "only_A", (False, False): "neither", (True, True): "both"}


def render_comparison(first: RunFolder, second: RunFolder) -> str:
    """Return the page that compares the run `second`, which it calls B, with the baseline `first`, which is A."""
    results, data = (first.results(), second.results()), _episodes(first, second)
    counts = Counter(episode["outcome"] for episode in data["episodes"])
    settings = differences_in_settings(first, second)
    parts = [
        paragraph(f"A is {first.path.name}: {headline(results[0])}.", "aside"),
        paragraph(f"B is {second.path.name}: {headline(results[1])}.", "aside"),
        "<h2>Paired differences</h2>",
        table(["metric", "A", "B", "B less A", "95% interval", "episodes"], difference_rows(first, second)),
        "<h2>Which run succeeded</h2>",
        table(list(_VERDICTS.values()), [[f"{counts[verdict]:,}" for verdict in _VERDICTS.values()]]),
        "<h2>Episodes, those that differ first</h2>",
        episode_list(data),
        "<h2>Settings that differ</h2>",
        table(["setting", "A", "B"], ([name, *pair] for name, pair in settings.items()), "text")
        if settings
        else paragraph("No setting differs."),
    ]
    return page(f"{second.path.name} against {first.path.name}", parts)


def _episodes(first: RunFolder, second: RunFolder) -> dict[str, Any]:
    results = first.results()
    columns = leading_metrics([name for name in results["metrics"] if name in second.results()["metrics"]], _COMPARED)
    before = {key_of(one): (one["metrics"], describe_walk(one, "A")) for one in first.finished_records()}
    episodes = []
    for record in second.finished_records():
        if key_of(record) in before:
            metrics, walk = before[key_of(record)]
            verdict = _VERDICTS[walk["outcome"] == "success", record["outcome"] == "success"]
            values = [_difference(name, metrics, record["metrics"]) for name in columns]
            episodes.append(describe_episode(record, verdict, values, [walk, describe_walk(record, "B")]))
    episodes.sort(key=lambda episode: list(_VERDICTS.values()).index(episode["outcome"]))
    headings = [f"change in {with_unit(name)}" for name in columns]
    return list_data(
        episodes, headings, first.floors() | second.floors(), results["run"]["settings"]["success_distance"]
    )


def _difference(name: str, before: Mapping[str, float], after: Mapping[str, float]) -> float | None:
    return after[name] - before[name] if name in before and name in after else None
