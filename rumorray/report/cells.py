"""A table's values as lines of text, and the kind of each column."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal

import pandas as pd

from rumorray.wording import printable

ColumnKind = Literal["figure", "word", "prose"]
Rows = list[list[str]]

LONGEST_LINE = 40
_HEADING_WIDTH = 6
_FIGURES = re.compile(r"(?:[-+<\d.,%±†\[\] ]|of)*")


def text_rows(frame: pd.DataFrame) -> Rows:
    """The header and then each row, with each value as a line of text."""
    return [[one_line(value) for value in row] for row in (frame.columns, *frame.to_numpy(object).tolist())]


def one_line(value: Any) -> str:
    return "" if pd.isna(value) is True else printable(str(value))


def column_kinds(rows: Rows) -> list[ColumnKind]:
    """Figures are set flush right, and prose wraps."""
    return [_kind(cells) for _, *cells in zip(*rows, strict=True)]


def headings(rows: Rows) -> Rows:
    """The lines of each column's title, broken so that it does not widen a narrow column of figures."""
    return [_in_two_lines(title, max([_HEADING_WIDTH, *map(len, cells)])) for title, *cells in zip(*rows, strict=True)]


def spans(groups: Sequence[str]) -> list[tuple[str, int]]:
    """Each heading that neighbouring columns share, and how many share it."""
    return [(one_line(heading), len(list(columns))) for heading, columns in groupby(groups)]


def _in_two_lines(title: str, width: int) -> list[str]:
    """Broken at the space that makes the longer line shortest, if it is wider than the column."""
    ways = [[title[:place], title[place + 1 :]] for place, character in enumerate(title) if character == " "]
    return min(ways, key=lambda lines: max(map(len, lines))) if ways and len(title) > width else [title]


def _kind(cells: list[str]) -> ColumnKind:
    if any(cells) and all(map(_FIGURES.fullmatch, cells)):
        return "figure"
    return "prose" if any(len(cell) > LONGEST_LINE for cell in cells) else "word"
