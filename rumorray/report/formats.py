"""A frame as a terminal table, CSV, JSON, Markdown or LaTeX. In each, text stays text."""

import io
import re
from typing import Literal

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Format = Literal["table", "csv", "json", "markdown", "latex"]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~]")
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def render(frame: pd.DataFrame, style: Format) -> str:
    if style == "json":
        return frame.to_json(orient="records", date_format="iso", double_precision=15, force_ascii=False) + "\n"
    if style == "csv":
        return frame.map(_not_a_formula).rename(columns=_not_a_formula).to_csv(index=False, lineterminator="\n")
    cells = frame.map(_one_line).rename(columns=_one_line)
    if style == "latex":
        return cells.to_latex(index=False, escape=True).replace("±", r"$\pm$")
    return _markdown(cells) if style == "markdown" else _terminal(cells)


def _not_a_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value


def _one_line(value: object) -> str:
    return "" if pd.isna([value])[0] else _CONTROL_CHARACTERS.sub(" ", str(value))


def _markdown(cells: pd.DataFrame) -> str:
    rows = [list(cells.columns), ["---"] * cells.shape[1], *cells.to_numpy().tolist()]
    return "".join("| " + " | ".join(_MARKDOWN_SPECIALS.sub(r"\\\g<0>", cell) for cell in row) + " |\n" for row in rows)


def _terminal(cells: pd.DataFrame) -> str:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in cells.columns:
        table.add_column(Text(name))
    for row in cells.to_numpy().tolist():
        table.add_row(*map(Text, row))
    output = io.StringIO()
    # Never wrapped, so that a row is a line.
    Console(file=output, width=10_000, color_system=None).print(table)
    return "".join(line.rstrip() + "\n" for line in output.getvalue().splitlines())
