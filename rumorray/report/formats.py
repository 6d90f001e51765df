"""A frame as a terminal table, CSV, JSON, Markdown or LaTeX. In each, text stays text."""

import re

import pandas as pd
from rich.cells import cell_len

from rumorray.choices import Format
from rumorray.report.cells import LONGEST_LINE, Rows, text_rows
from rumorray.report.latex import tabular

_GAP = "   "
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$]")
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def render(frame: pd.DataFrame, style: Format) -> str:
    if style == "json":
        return frame.to_json(orient="records", date_format="iso", double_precision=15, force_ascii=False) + "\n"
    if style == "csv":
        return frame.map(_not_a_formula).rename(columns=_not_a_formula).to_csv(index=False, lineterminator="\n")
    rows = text_rows(frame)
    return tabular(rows) if style == "latex" else _markdown(rows) if style == "markdown" else _terminal(rows)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text)


def _not_a_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value


def _markdown(rows: Rows) -> str:
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join("| " + " | ".join(map(markdown_text, row)) + " |\n" for row in rows)


def _terminal(rows: Rows) -> str:
    """Never wrapped, so that a row is a line. Rich's tables would take a millisecond for each."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    header, *body = (
        _GAP.join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    rule = "─" * (cell_len(header) - max(widths[-1] - LONGEST_LINE, 0))  # prose at the end may run on
    return "".join(line.rstrip() + "\n" for line in (header, rule, *body))
