"""`report.html`: a run's scores, why its episodes failed, and each episode on a map."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from navarena_gym.benchmark.results.outcomes import worst_first
from navarena_gym.benchmark.results.records import Record, to_json
from navarena_gym.benchmark.results.report import charts
from navarena_gym.benchmark.results.report.episodes import describe_episode, describe_walk, list_data
from navarena_gym.benchmark.results.report.page import episode_list, escape, folded, page, paragraph, table
from navarena_gym.benchmark.results.summary import (
    agent_name,
    count_in_all_tiers,
    format_interval,
    format_number,
    headline,
    leading_metrics,
    remarks,
    what_is_counted,
    why_partial,
)

_CHARTED = ("success", "spl", "ndtw")
_LISTED = ("spl", "ndtw", "distance_to_goal", "steps_taken")
_MOST_GROUPS_UNFOLDED = 12


def render_report(
    results: Mapping[str, Any], records: Iterable[Record], floors: Mapping[str, Any], stopped_by: str | None = None
) -> str:
    """Return the page for a run.

    Args:
        results: The content of `results.json`.
        records: The run's records.
        floors: The triangles of each scene's floor.
        stopped_by: What ended the run early, if something did.
    """
    run, transcripts = results["run"], list[str]()
    settings = (
        [name, value if isinstance(value, str) else to_json(value)]
        for name, value in run.items()
        if name != "navmeshes"
    )
    parts = [
        *(paragraph(line, "banner") for line in _banners(results, stopped_by)),
        *_leading_scores(results),
        paragraph(headline(results), "aside"),
        *(paragraph(line, "remark") for line in remarks(results)),
        *_outcomes(results),
        "<h2>Episodes, worst first</h2>",
        _counted(results, with_all_tiers=True),
        episode_list(_episodes(results, records, floors, transcripts)),
        *_scores(results),
        "<h2>Settings</h2>",
        folded("Every setting and hash", table(["setting", "value"], settings, "text")),
    ]
    return page(f"{agent_name(run)} on {run['env']}", parts, transcripts)


def _banners(results: Mapping[str, Any], stopped_by: str | None) -> Iterator[str]:
    if stopped_by:
        count = f"{count_in_all_tiers(results, 'episodes'):,} of {results['run']['run_episodes']:,}"
        yield f"This run was stopped after {count} episodes, and its scores are not final. {stopped_by}"
    if reason := why_partial(results):
        yield f"These scores are not those of the whole split. This is {reason}."


def _counted(results: Mapping[str, Any], with_all_tiers: bool = False) -> str:
    return paragraph(what_is_counted(results, with_all_tiers), "aside counted")


def _leading_scores(results: Mapping[str, Any]) -> Iterator[str]:
    tiles = (
        f"<div><dt>{escape(name)}</dt><dd><b>{format_number(one['mean'])}</b> {format_interval(one['ci95'])}</dd></div>"
        for name in leading_metrics(results["metrics"], _CHARTED)
        for one in [results["metrics"][name]]
    )
    yield f'<dl class="scores">{"".join(tiles)}</dl>'


def _outcomes(results: Mapping[str, Any]) -> Iterator[str]:
    if results["outcomes"]:
        yield from ("<h2>Outcomes</h2>", _counted(results), charts.outcome_key(results["outcomes"]))
    for heading, groups in results["outcomes_by"].items():
        if len(groups) > 1:
            words = heading.replace("_", " ")
            chart = _counted(results, with_all_tiers=heading == "tier") + charts.outcome_chart(words, groups)
            yield (
                chart if len(groups) <= _MOST_GROUPS_UNFOLDED else folded(f"By {words}, for all {len(groups):,}", chart)
            )


def _episodes(
    results: Mapping[str, Any], records: Iterable[Record], floors: Mapping[str, Any], transcripts: list[str]
) -> dict[str, Any]:
    columns, rows = leading_metrics(results["metrics"], _LISTED), []
    for record in records:
        values = [record["metrics"].get(name) for name in columns]
        rows.append(
            (
                worst_first(record),
                describe_episode(record, record["outcome"], values, [describe_walk(record, transcripts)]),
            )
        )
    episodes = [episode for _, episode in sorted(rows, key=lambda row: row[0])]
    return list_data(
        episodes, [*map(charts.with_unit, columns)], floors, results["run"]["settings"]["success_distance"]
    )


def _scores(results: Mapping[str, Any]) -> Iterator[str]:
    rows = [
        [charts.with_unit(name), format_number(one["mean"]), format_interval(one["ci95"]), f"{one['episodes']:,}"]
        for name, one in results["metrics"].items()
    ]
    rows += [[name, format_number(value), "", ""] for name, value in results["run_metrics"].items()]
    if rows:
        yield from ("<h2>Scores</h2>", _counted(results), table(["metric", "mean", "95% interval", "episodes"], rows))
    charted, tiers = (
        leading_metrics(results["metrics"], _CHARTED),
        results["tiers"] or {results["run"]["split"]: results},
    )
    for heading, groups in (("tier", tiers), ("activity", results["activities"])):
        if groups and charted:
            yield from (
                f"<h2>By {heading}</h2>",
                _counted(results, with_all_tiers=heading == "tier"),
                charts.metric_key(),
            )
            yield from (charts.metric_chart(name, heading, groups) for name in charted)
