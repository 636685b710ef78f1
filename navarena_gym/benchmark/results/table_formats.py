"""A table of results as Markdown, CSV or LaTeX. Users' names stay text in each."""

import csv
import html
import io
import re
import string
from collections.abc import Callable, Sequence

from navarena_gym.benchmark.results.table import Cell, Column, Table

_UNITS = "TL and NE are in metres, and OS, SR, SPL and nDTW in percent."
_LATEX_NAMES = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_LATEX_LETTERS = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"  # Those that pdfLaTeX sets with no package.
)


def as_markdown(table: Table) -> str:
    """Markdown cannot join cells, so a split's title stands over its first column."""
    notes, marks = _footnotes(table)
    titles = [_markdown(title) * (not place) for title, group in table.columns.items() for place in range(len(group))]
    lines = [
        ["", *titles],
        [":--", *["--:"] * len(titles)],
        ["**Method**", *(f"**{_markdown(one.heading)}**" for group in table.columns.values() for one in group)],
    ]
    for (name, cells), mark in zip(table.rows, marks):
        lines.append([_markdown(name) + f" ({mark})" * bool(mark), *_values(table, cells, "{} ± {}", "-")])
    legend = [_UNITS, *(f"({mark}) {_markdown(note)}" for note, mark in notes.items())]
    return "\n\n".join(["\n".join(f"| {' | '.join(line)} |" for line in lines), *legend]) + "\n"


def as_csv(table: Table) -> str:
    """One line of headings. Spreads, the number of runs and the notes have columns of their own."""
    headings = ["method"]
    for title, group in table.columns.items():
        names = [f"{column.heading}{ending}" for column in group for ending in ("", " std")]
        headings += [f"{title} {name}" for name in (*names, "runs", "notes")]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_spreadsheet_text, headings))
    for name, cells in table.rows:
        row = [_spreadsheet_text(name)]
        for title, cell in cells.items():
            row += [number for column in table.columns[title] for number in cell.numbers(column)]
            row += [str(len(cell.runs)), _spreadsheet_text("; ".join(cell.notes))]
        writer.writerow(row)
    return text.getvalue()


def as_latex(table: Table) -> str:
    """A `table*` that needs no package. Where `graphicx` is loaded, one that is too wide shrinks to fit."""
    notes, marks = _footnotes(table)
    groups = table.columns
    titles = [rf"\multicolumn{{{len(group)}}}{{|c}}{{{_latex(title)}}}" for title, group in groups.items()]
    rows = [
        [
            f"{{{_latex(name)}}}" + rf"\textsuperscript{{{mark}}}" * bool(mark),
            *_values(table, cells, r"{}{{\tiny$\pm${}}}", "--"),
        ]
        for (name, cells), mark in zip(table.rows, marks)
    ]
    legend = [_UNITS, *(rf"\textsuperscript{{{mark}}}{_latex(note)}" for note, mark in notes.items())]
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{2.5pt}\renewcommand{\arraystretch}{1.2}",
        r"\sbox0{\begin{tabular}{l" + "".join("|" + "c" * len(group) for group in groups.values()) + "}",
        r"\hline",
        _latex_row(["", *titles]),
        _latex_row(["Method", *(_latex(column.heading) for group in groups.values() for column in group)]),
        r"\hline",
        *map(_latex_row, rows),
        r"\hline",
        r"\end{tabular}}",
        r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
        r"\par\smallskip\raggedright",
        *legend,
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


TABLE_FORMATS: dict[str, Callable[[Table], str]] = {"markdown": as_markdown, "csv": as_csv, "latex": as_latex}


def _values(table: Table, cells: dict[str, Cell], with_spread: str, missing: str) -> list[str]:
    def value(cell: Cell, column: Column) -> str:
        mean, spread = cell.numbers(column)
        return with_spread.format(mean, spread) if spread else mean or missing

    return [value(cell, column) for title, cell in cells.items() for column in table.columns[title]]


def _footnotes(table: Table) -> tuple[dict[str, str], list[str]]:
    """Return each note's letter, and each row's letters. A note names its splits unless it holds for the whole row."""
    letters: dict[str, str] = {}
    marks = []
    for _, cells in table.rows:
        splits: dict[str, list[str]] = {}
        for title, cell in cells.items():
            seeds = [f"mean and standard deviation of {len(cell.runs)} runs"] * (len(cell.runs) > 1)
            for note in (*cell.notes, *seeds):
                splits.setdefault(note, []).append(title)
        filled = sum(bool(cell.runs) for cell in cells.values())
        notes = [f"{note}." if len(on) == filled else f"{note}, on {' and '.join(on)}." for note, on in splits.items()]
        for note in notes:
            rounds, place = divmod(len(letters), 26)
            letters.setdefault(note, string.ascii_lowercase[place] * (rounds + 1))
        marks.append(",".join(sorted(letters[note] for note in notes)))
    return letters, marks


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _markdown(text: str) -> str:
    # An underscore within a word means nothing, and most splits have one.
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", html.escape(_one_line(text), quote=False))


def _spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a formula."""
    return "'" * text.lstrip().startswith(tuple("=+-@")) + _one_line(text)


def _latex(text: str) -> str:
    return "".join(map(_latex_character, _one_line(text))).replace("--", "-{}-").replace("--", "-{}-")


def _latex_character(character: str) -> str:
    if character in _LATEX_NAMES:
        return rf"\text{_LATEX_NAMES[character]}{{}}"
    if character in "#$%&_{}":
        return "\\" + character
    if character in '"`':
        return rf"\texttt{{\char{ord(character)}}}"
    if character.isascii() or character in _LATEX_LETTERS:
        return character
    return rf"\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi{{}}"  # XeLaTeX and LuaLaTeX can set it.


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
