"""The frame of a page, and its plain parts. Every text passes through `escape`, or reaches the script as data."""

import base64
import gzip
import hashlib
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any

from navarena_gym.benchmark.results.records import to_json

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' file:; script-src 'sha256-{}'"
_MOST_COLUMNS_WHEN_NARROW = 4
_SCRIPTS = ("elements.js", "map.js", "episode.js", "list.js")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>{style}</style>
<h1>{title}</h1>
{body}
<script type="module" async>{script}</script>
{transcripts}
</html>
"""


class Markup(str):
    """Text that is HTML already."""


def escape(value: object) -> str:
    """Return `value` as HTML that shows it as it is written. `Markup` is left alone."""
    return value if isinstance(value, Markup) else html.escape(str(value))


def page(title: str, parts: Iterable[str], transcripts: Sequence[str]) -> str:
    """Return a whole page with `title`, with `parts`, which are HTML, as its body, and with `packed` transcripts.

    Those come last and are unpacked one at a time, so that the list is there at once however long they are.
    """
    style, *scripts = (
        resources.files(__package__).joinpath(name).read_text("utf-8") for name in ("report.css", *_SCRIPTS)
    )
    script = "\n".join(scripts)
    policy = _POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    kept = "\n".join(f'<script type="text/plain" class="packed">{one}</script>' for one in transcripts)
    body = "\n".join(parts)
    return _PAGE.format(title=escape(title), style=style, script=script, policy=policy, body=body, transcripts=kept)


def paragraph(text: str | None, kind: str = "") -> str:
    """Return a paragraph of `text`, if there is any. `kind` is `banner`, `remark` or `aside`, or blank for plain."""
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]], kind: str = "numbers") -> str:
    """Return a table of `headings` and `rows`. With the `kind` of `text`, no column is aligned to the right.

    In a narrow window, one with many columns shows each row as a few lines, with each value after its heading.
    """
    labels = [html.escape(html.unescape(re.sub("<.*?>", "", escape(heading)))) for heading in headings]

    def line(tag: str, cells: Sequence[Any]) -> str:
        shown = (cell if isinstance(cell, Markup) else escape(cell).replace("_", "_<wbr>") for cell in cells)
        inner = "".join(f'<{tag} dir="auto" data-label="{label}">{cell}</{tag}>' for label, cell in zip(labels, shown))
        return f"<tr>{inner}</tr>\n"

    lines = line("th", headings) + "".join(line("td", row) for row in rows)
    kind += " stacked" * (len(headings) > _MOST_COLUMNS_WHEN_NARROW)
    return f'<div class="wide"><table class="{kind}">\n{lines}</table></div>'


def folded(summary: str, content: str) -> str:
    """Return `content`, which is HTML, hidden until its `summary` is clicked."""
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"


def packed(data: Any) -> str:
    """Return `data` in the small form that the script unpacks."""
    return base64.b64encode(gzip.compress(to_json(data).encode(), 6, mtime=0)).decode()


def episode_list(data: Mapping[str, Any]) -> str:
    """Return the place where the script lists the episodes of `data`."""
    return (
        f'<section id="episodes" data-packed="{packed(data)}"><noscript>The list needs JavaScript.</noscript></section>'
    )
