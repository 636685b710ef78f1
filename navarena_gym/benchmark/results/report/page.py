"""The frame of a page, and its plain parts. Every text passes through `escape`, or reaches the script as data."""

import base64
import gzip
import hashlib
import html
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any

from navarena_gym.benchmark.results.records import to_json

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>{style}</style>
<h1>{title}</h1>
{body}
<script type="module">{script}</script>
</html>
"""


class Markup(str):
    """Text that is HTML already."""


def escape(value: object) -> str:
    """Return `value` as HTML that shows it as it is written. `Markup` is left alone."""
    return value if isinstance(value, Markup) else html.escape(str(value))


def page(title: str, parts: Iterable[str]) -> str:
    """Return a whole page with `title`, and with `parts`, which are HTML, as its body."""
    style, script = (
        resources.files(__package__).joinpath(f"report.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    policy = _POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    return _PAGE.format(title=escape(title), style=style, script=script, policy=policy, body="\n".join(parts))


def paragraph(text: str, kind: str = "") -> str:
    """Return a paragraph of `text`. `kind` is `banner`, `remark` or `aside`, for one that is not plain."""
    return f'<p class="{kind}">{escape(text)}</p>'


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]], kind: str = "numbers") -> str:
    """Return a table of `headings` and `rows`. With the `kind` of `text`, no column is aligned to the right."""

    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f'<{tag} dir="auto">{escape(cell)}</{tag}>' for cell in cells) + "</tr>\n"

    lines = line("th", headings) + "".join(line("td", row) for row in rows)
    return f'<div class="wide"><table class="{kind}">\n{lines}</table></div>'


def folded(summary: str, content: str) -> str:
    """Return `content`, which is HTML, hidden until its `summary` is clicked."""
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"


def episode_list(data: Mapping[str, Any]) -> str:
    """Return the place where the script lists the episodes of `data`, which is packed to keep a long run small."""
    packed = base64.b64encode(gzip.compress(to_json(data).encode(), 6, mtime=0)).decode()
    return f'<section id="episodes" data-packed="{packed}"><noscript>The list needs JavaScript.</noscript></section>'
