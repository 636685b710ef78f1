"""Bars for the cells of a table. All words and numbers stay outside them, where they follow the reader's colours."""

from collections.abc import Mapping, Sequence
from typing import Any

from navarena_gym.benchmark.results.outcomes import OUTCOMES
from navarena_gym.benchmark.results.report.page import Markup, escape, paragraph, table
from navarena_gym.benchmark.results.summary import format_interval, format_number

_UNITS = dict.fromkeys(("distance_to_goal", "oracle_navigation_error", "path_length"), "m")


def with_unit(metric: str) -> str:
    """Return the name of `metric`, with its unit if it is a built-in one that has a unit."""
    return f"{metric} ({_UNITS[metric]})" if metric in _UNITS else metric


def outcome_name(outcome: str) -> Markup:
    """Return the name of `outcome` beside its colour."""
    return Markup(f'<span class="outcome {outcome}">{outcome.replace("_", "_<wbr>")}</span>')


def outcome_key(counts: Mapping[str, int]) -> str:
    """Return a table of each outcome in `counts`, with its share and its meaning."""
    total = sum(counts.values())
    rows = (
        [outcome_name(name), f"{count:,}", f"{count / total:.1%}", OUTCOMES[name]] for name, count in counts.items()
    )
    return table(["outcome", "episodes", "share", "meaning"], rows, "numbers key")


def outcome_chart(heading: str, groups: Mapping[str, Mapping[str, int]]) -> str:
    """Return a table with the outcomes of each of `groups` as counts and as a bar. `heading` says what they are."""
    present = [outcome for outcome in OUTCOMES if any(outcome in counts for counts in groups.values())]
    rows = (
        [name, f"{sum(counts.values()):,}", _stacked_bar(counts), *(f"{counts.get(one, 0):,}" for one in present)]
        for name, counts in groups.items()
    )
    return table([heading, "episodes", "", *map(outcome_name, present)], rows)


def metric_chart(metric: str, heading: str, groups: Mapping[str, Any]) -> str:
    """Return a table with each group's mean of one metric as a bar, and its 95% interval as a line.

    Args:
        metric: The metric.
        heading: What the groups are, such as tiers.
        groups: The counts and means of each, by name.
    """
    estimates = {name: group["metrics"][metric] for name, group in groups.items() if metric in group["metrics"]}
    ends = [0, 1, *(end for one in estimates.values() for end in one["ci95"])]
    scale = min(ends), max(ends)
    rows = (
        [
            name,
            f"{one['episodes']:,}",
            format_number(one["mean"]),
            _bar(metric, one, scale),
            format_interval(one["ci95"]),
        ]
        for name, one in estimates.items()
    )
    return table([heading, "episodes", with_unit(metric), format_interval(scale), "95% interval"], rows)


def metric_key() -> str:
    """Return the sentence that explains the bars of `metric_chart`."""
    return paragraph("A bar is the mean, and the line across it is the 95% interval.", "aside")


def _stacked_bar(counts: Mapping[str, int]) -> Markup:
    shapes, start = [], 0
    for outcome, count in counts.items():
        shapes.append(f'<rect class="{outcome}" x="{start}" width="{count}" height="1"/>')
        start += count
    return _picture("outcomes", (0, start), shapes)


def _bar(metric: str, estimate: Mapping[str, Any], scale: tuple[float, float]) -> Markup:
    mean, (low, high) = estimate["mean"], estimate["ci95"]
    bar = f'<rect class="mean" x="{min(mean, 0):g}" width="{abs(mean):g}" height="1"/>'
    return _picture(metric, scale, [bar, f'<path d="M{low:g} .5H{high:g}"/>'])


def _picture(label: str, scale: tuple[float, float], shapes: Sequence[str]) -> Markup:
    frame = f'viewBox="{scale[0]:g} 0 {scale[1] - scale[0]:g} 1" preserveAspectRatio="none"'
    return Markup(f'<svg class="bar" {frame} role="img" aria-label="{escape(label)}">{"".join(shapes)}</svg>')
