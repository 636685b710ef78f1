"""`report.html`: one file with no script and nothing to fetch. Every value passes through `_escape`."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from navarena_gym.benchmark.results.records import Record, to_json
from navarena_gym.benchmark.results.summary import headline, leading_metrics, remarks

_MOST_ROWS = 5000
_CHARTED = ("success", "spl", "ndtw")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
  body {{ font: 15px/1.45 system-ui, sans-serif; color: #1d2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
  h1 {{ font-size: 1.5rem; margin-bottom: .2rem }} h2 {{ font-size: 1.15rem; margin-top: 2rem }}
  table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
  th, td {{ padding: .25rem .7rem; border-bottom: 1px solid #dde2ea; text-align: left; vertical-align: top }}
  td {{ white-space: pre-wrap; overflow-wrap: break-word; max-width: 36rem }}
  .remark {{ background: #fff4d6; padding: .4rem .7rem }} .wide {{ overflow-x: auto }}
  svg {{ width: 22rem; max-width: 100%; font-size: 12px; margin-right: 1rem }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def _escape(value: object) -> str:
    return html.escape(str(value))


def render_report(results: Mapping[str, Any], rows: Sequence[Record]) -> str:
    """Return the page for a run.

    Args:
        results: The content of `results.json`.
        rows: The `rows` of the run's `Summary`.
    """
    run, metrics = results["run"], results["metrics"]
    charted = leading_metrics(metrics, _CHARTED)
    parts = [
        f"<p>{_escape(headline(results))}</p>",
        *(f'<p class="remark">{_escape(line)}</p>' for line in remarks(results)),
    ]
    if metrics:
        scores = [
            [name, f"{one['mean']:.3f}", "{:.3f} to {:.3f}".format(*one["ci95"]), f"{one['episodes']:,}"]
            for name, one in metrics.items()
        ]
        for name, value in results["run_metrics"].items():
            scores.append([name, "not finite" if value is None else f"{value:.3f}", "", ""])
        parts += ["<h2>Scores</h2>", _table(["metric", "mean", "95% interval", "episodes"], scores)]
    for heading, groups in (
        ("By tier", results["tiers"] or {run["split"]: results}),
        ("By activity", results["activities"]),
    ):
        if groups and charted:
            parts += [f"<h2>{heading}</h2>", *(_chart(name, groups) for name in charted)]
    shown = "" if len(rows) <= _MOST_ROWS else f" (the first {_MOST_ROWS:,})"
    columns = leading_metrics(metrics, (*_CHARTED, "distance_to_goal", "steps_taken"))
    episodes = (_episode_cells(row, columns) for row in rows[:_MOST_ROWS])
    parts += [f"<h2>Episodes{shown}</h2>", _table(["episode", "scene", "tier", "status", *columns, "goal"], episodes)]
    settings = (
        [name, value if isinstance(value, str) else to_json(value)]
        for name, value in run.items()
        if name != "navmeshes"
    )
    parts += ["<h2>Settings</h2>", _table(["setting", "value"], settings)]
    return _PAGE.format(title=_escape(f"{run['agent']} on {run['env']}"), body="\n".join(parts))


def _episode_cells(row: Record, columns: Sequence[str]) -> list[Any]:
    status = f"failed: {row['error'].strip().splitlines()[-1]}" if row["error"] else row["status"]
    status = "\n".join([status, *["teleported"] * row["teleported"], *row["warnings"]])
    values = (_number(row["metrics"][name]) if name in row["metrics"] else "" for name in columns)
    return [
        row["episode_id"],
        row["scene_id"],
        row["tier"] or "",
        status,
        *values,
        row["instruction"] or row["object_category"] or "",
    ]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f'<{tag} dir="auto">{_escape(cell)}</{tag}>' for cell in cells) + "</tr>\n"

    return f'<div class="wide"><table>\n{line("th", headings)}{"".join(line("td", row) for row in rows)}</table></div>'


def _chart(metric: str, groups: Mapping[str, Any]) -> str:
    """A bar for each group's mean, and a line for its interval, on a scale that reaches at least from 0 to 1."""
    left, width, pitch = 120, 190, 22
    shapes = [f'<text x="{left}" y="14" font-weight="bold">{_escape(metric)}</text>']
    estimates = {name: group["metrics"][metric] for name, group in groups.items() if metric in group["metrics"]}
    ends = [0, 1, *(end for estimate in estimates.values() for end in estimate["ci95"])]

    def x_of(value: float) -> float:
        return left + width * (value - min(ends)) / (max(ends) - min(ends))

    for place, (name, estimate) in enumerate(estimates.items(), start=1):
        y, (low, high) = pitch * place, map(x_of, estimate["ci95"])
        start, end = sorted([x_of(0), x_of(estimate["mean"])])
        shapes.append(
            f'<text x="{left - 6}" y="{y + 12}" text-anchor="end">{_escape(name)}</text>'
            f'<rect x="{left}" y="{y}" width="{width}" height="16" fill="#eef1f6"/>'
            f'<rect x="{start:.1f}" y="{y}" width="{end - start:.1f}" height="16" fill="#7aa7e8"/>'
            f'<path d="M{low:.1f} {y + 8}H{high:.1f}" stroke="#1d2430" stroke-width="1.5"/>'
            f'<text x="{left + width + 6}" y="{y + 12}">{_number(estimate["mean"])}</text>'
        )
    height = pitch * (len(estimates) + 1)
    return f'<svg viewBox="0 0 365 {height}" role="img" aria-label="{_escape(metric)}">{"".join(shapes)}</svg>'
