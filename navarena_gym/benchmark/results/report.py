"""`report.html`: one file with no script and nothing to fetch. Every value passes through `escape`."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from navarena_gym.benchmark.results.records import Record, to_json
from navarena_gym.benchmark.results.summary import headline, remarks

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


def escape(value: object) -> str:
    return html.escape(str(value))


def render_report(results: Mapping[str, Any], rows: Sequence[Record]) -> str:
    run, metrics = results["run"], results["metrics"]
    charted = [name for name in _CHARTED if name in metrics]
    parts = [
        f"<p>{escape(headline(results))}</p>",
        *(f'<p class="remark">{escape(line)}</p>' for line in remarks(results)),
    ]
    if metrics:
        scores = (
            [name, f"{one['mean']:.3f}", "{:.3f} to {:.3f}".format(*one["ci95"])] for name, one in metrics.items()
        )
        parts += ["<h2>Scores</h2>", _table(["metric", "mean", "95% interval"], scores)]
    for heading, groups in (
        ("By tier", results["tiers"] or {run["split"]: results}),
        ("By activity", results["activities"]),
    ):
        if groups and charted:
            parts += [f"<h2>{heading}</h2>", *(_chart(name, groups) for name in charted)]
    shown = "" if len(rows) <= _MOST_ROWS else f" (the first {_MOST_ROWS:,})"
    columns = [name for name in (*_CHARTED, "distance_to_goal", "steps_taken") if name in metrics]
    episodes = (_episode_cells(row, columns) for row in rows[:_MOST_ROWS])
    parts += [f"<h2>Episodes{shown}</h2>", _table(["episode", "scene", "tier", "status", *columns, "goal"], episodes)]
    settings = (
        [name, value if isinstance(value, str) else to_json(value)]
        for name, value in run.items()
        if name != "navmeshes"
    )
    parts += ["<h2>Settings</h2>", _table(["setting", "value"], settings)]
    return _PAGE.format(title=escape(f"{run['agent']} on {run['env']}"), body="\n".join(parts))


def _episode_cells(row: Record, columns: Sequence[str]) -> list[Any]:
    status = f"failed: {row['error'].strip().splitlines()[-1]}" if row["error"] else row["status"]
    values = (f"{row['metrics'][name]:.3g}" if name in row["metrics"] else "" for name in columns)
    return [
        row["episode_id"],
        row["scene_id"],
        row["tier"] or "",
        status,
        *values,
        row["instruction"] or row["object_category"] or "",
    ]


def _table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f'<{tag} dir="auto">{escape(cell)}</{tag}>' for cell in cells) + "</tr>\n"

    return f'<div class="wide"><table>\n{line("th", headings)}{"".join(line("td", row) for row in rows)}</table></div>'


def _chart(metric: str, groups: Mapping[str, Any]) -> str:
    """A bar for each group's mean, and a line for its interval, on a scale from 0 to 1."""
    left, width, pitch = 120, 190, 22
    shapes = [f'<text x="{left}" y="14" font-weight="bold">{escape(metric)}</text>']
    estimates = {name: group["metrics"][metric] for name, group in groups.items() if metric in group["metrics"]}
    for place, (name, estimate) in enumerate(estimates.items(), start=1):
        y, (low, high) = pitch * place, (left + width * end for end in estimate["ci95"])
        shapes.append(
            f'<text x="{left - 6}" y="{y + 12}" text-anchor="end">{escape(name)}</text>'
            f'<rect x="{left}" y="{y}" width="{width}" height="16" fill="#eef1f6"/>'
            f'<rect x="{left}" y="{y}" width="{width * estimate["mean"]:.1f}" height="16" fill="#7aa7e8"/>'
            f'<path d="M{low:.1f} {y + 8}H{high:.1f}" stroke="#1d2430" stroke-width="1.5"/>'
            f'<text x="{left + width + 6}" y="{y + 12}">{estimate["mean"]:.2f}</text>'
        )
    height = pitch * (len(estimates) + 1)
    return f'<svg viewBox="0 0 350 {height}" role="img" aria-label="{escape(metric)}">{"".join(shapes)}</svg>'
