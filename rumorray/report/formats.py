"""A frame as a terminal table, CSV, JSON, Markdown or LaTeX. In each, text stays text."""

import re
from collections.abc import Collection
from typing import Any, Literal

import pandas as pd
from rich.cells import cell_len

from rumorray.choices import Format

ColumnKind = Literal["figure", "word", "prose"]
Rows = list[list[str]]

_LONGEST_LINE = 40
_GAP = "   "
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$]")
_FIGURES = re.compile(r"(?:[-+<\d.,%±†\[\] ]|of)*")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "†": r"\dag{}"}
)
_LATEX_COLUMNS = {"figure": "r", "word": "l", "prose": "p{6cm}"}
_BEYOND_PDFLATEX = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ\u2013\u2014\u2018\u2019“”…]+")
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def render(frame: pd.DataFrame, style: Format) -> str:
    if style == "json":
        return frame.to_json(orient="records", date_format="iso", double_precision=15, force_ascii=False) + "\n"
    if style == "csv":
        return frame.map(_not_a_formula).rename(columns=_not_a_formula).to_csv(index=False, lineterminator="\n")
    rows = text_rows(frame)
    return _latex(rows) if style == "latex" else _markdown(rows) if style == "markdown" else _terminal(rows)


def text_rows(frame: pd.DataFrame) -> Rows:
    """The header and then each row, with each value as a line of text."""
    return [[one_line(value) for value in row] for row in (frame.columns, *frame.to_numpy(object).tolist())]


def one_line(value: Any) -> str:
    return "" if pd.isna(value) is True else _CONTROL_CHARACTERS.sub(" ", str(value))


def column_kinds(rows: Rows) -> list[ColumnKind]:
    """Figures are set flush right, and prose wraps."""
    return [_kind(cells) for _, *cells in zip(*rows, strict=True)]


def latex_float(rows: Rows, caption: str, label: str, bold: Collection[tuple[int, int]] = ()) -> str:
    """A table with its caption, shrunk if it is wider than the line. It needs booktabs and graphicx."""
    return (
        "\\begin{table}\n\\centering\n"
        f"\\caption{{{_latex_text(one_line(caption))}}}\n\\label{{{label}}}\n"
        "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
        f"{_latex(rows, bold).rstrip()}}}\n\\end{{table}}\n"
    )


def _kind(cells: list[str]) -> ColumnKind:
    if any(cells) and all(map(_FIGURES.fullmatch, cells)):
        return "figure"
    return "prose" if any(len(cell) > _LONGEST_LINE for cell in cells) else "word"


def _not_a_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value


def _latex(rows: Rows, bold: Collection[tuple[int, int]] = ()) -> str:
    """For the booktabs package."""
    cells = [[_latex_text(cell) for cell in row] for row in rows]
    for place, column in bold:
        cells[place + 1][column] = rf"\textbf{{{cells[place + 1][column]}}}"
    header, *body = (" & ".join(row) + r" \\" for row in cells)
    alignment = "".join(_LATEX_COLUMNS[kind] for kind in column_kinds(rows))
    lines = rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"
    return "\n".join([*lines, "\\end{tabular}\n"])


def _latex_text(text: str) -> str:
    escaped = text.translate(_LATEX_ESCAPES)
    # One emoji would stop pdflatex. It gets question marks, and the Unicode engines get the text.
    escaped = _BEYOND_PDFLATEX.sub(
        lambda run: rf"\ifdefined\Umathchar {run[0]}\else {'?' * len(run[0])}\fi{{}}", escaped
    )
    # After a rule or a line break, these would be read as its options.
    return "{}" + escaped if escaped.lstrip().startswith(("[", "*")) else escaped


def _markdown(rows: Rows) -> str:
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join("| " + " | ".join(_MARKDOWN_SPECIALS.sub(r"\\\g<0>", cell) for cell in row) + " |\n" for row in rows)


def _terminal(rows: Rows) -> str:
    """Never wrapped, so that a row is a line. Rich's tables would take a millisecond for each."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    header, *body = (
        _GAP.join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    return "".join(line.rstrip() + "\n" for line in (header, "─" * cell_len(header), *body))
