"""CSV and TSV, with any of the usual separators, with or without quoting."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from rumorray.data.importing.cells import (
    BLOCK_ROWS,
    MOST_LINE_CHARACTERS,
    MOST_TITLE_ROWS,
    NOT_UTF8,
    TOO_LONG,
    Cells,
    Reject,
)
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.strict_csv import parse_strictly
from rumorray.data.schema import STRING
from rumorray.errors import UserError

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"  # in a table of one column, a comma is part of the text
_MOST_LINES_IN_CELL = 1_000  # a longer one at the end of a block is only read more slowly
_UNDECODED = re.compile("[\udc80-\udcff]")

Record = tuple[int, list[str]]


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, which may be compressed. Bytes that are not UTF-8 stay, for `is_undecoded`."""
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(iter(partial(file.readline, MOST_LINE_CHARACTERS + 1), ""), start=1):
            if len(line) > MOST_LINE_CHARACTERS:
                raise UserError(f"{path}, line {number} {TOO_LONG}.")
            yield line


def is_undecoded(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))


def read_delimited(path: Path, layout: Layout) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    lines = read_lines(path)
    head = list(islice(lines, MOST_TITLE_ROWS))
    place, delimiter, header = _find_header(head, layout, path)
    rest = _Lines(lines, deque(head[place + 1 :]))
    # Where the header shows no quoting, tabs suggest a file that has none at all.
    may_be_unquoted = delimiter == "\t" and not head[place].startswith('"')
    records = _records(rest, delimiter, len(header), may_be_unquoted)
    row = place + 2
    while True:
        taken = rest.take_rows()
        if columns := parse_strictly("".join(taken), delimiter, len(header), line_breaks=not may_be_unquoted):
            cells = Cells(header, columns, row + np.arange(len(columns[0])), spreadsheet=True)
        else:
            rest.give_back(taken)
            block = list(enumerate(islice(records, BLOCK_ROWS), start=row))
            at_end = bool(block) and rest.ends_midway and not rest.returned
            is_cut = at_end and (rest.ends_in_quotes or _alone_is_short(block, len(header)))
            cells = _cells(header, block, delimiter, layout.find("text", header, str(path)), is_cut)
        yield cells
        row += len(cells.rows) + len(cells.rejects)
        if len(taken) < BLOCK_ROWS and not rest.returned:
            return


@dataclass
class _Lines:
    """Lines that can be given back, to be read another way."""

    unread: Iterator[str]
    returned: deque[str]
    ends_midway: bool = False  # whether the latest line has no line end, which only the file's last can lack
    ends_in_quotes: bool = False

    def next(self) -> str:
        if line := self.returned.popleft() if self.returned else next(self.unread, ""):
            self.ends_midway = not line.endswith(("\n", "\r"))
        return line

    def give_back(self, lines: list[str]) -> None:
        self.returned.extendleft(reversed(lines))

    def take_rows(self) -> list[str]:
        """A block of lines that, if quotation marks are in pairs, does not end inside a cell."""
        lines = [self.returned.popleft() for _ in range(min(len(self.returned), BLOCK_ROWS))]
        lines += islice(self.unread, BLOCK_ROWS - len(lines))
        marks = "".join(lines).count('"')
        while marks % 2 and len(lines) < BLOCK_ROWS + _MOST_LINES_IN_CELL and (line := self.next()):
            lines.append(line)
            marks += line.count('"')
        return lines


def _find_header(head: list[str], layout: Layout, path: Path) -> tuple[int, str, list[str]]:
    """The first line that names the needed columns, and the separator that gives it the most."""
    widest: list[str] = []
    for place, line in enumerate(head):
        readings = [(each, next(csv.reader([line], delimiter=each, skipinitialspace=True))) for each in _DELIMITERS]
        readings.sort(key=lambda reading: -len(reading[1]))
        for delimiter, cells in readings:
            if layout.is_header(cells):
                return place, delimiter if len(cells) > 1 else _NO_DELIMITER, cells
        if sum(map(bool, widest)) < 2:
            widest = readings[0][1] or widest
    if not any(widest):
        raise UserError(f"{path} is empty.")
    if any(is_undecoded(line) or "\0" in line for line in head[:2]):
        raise UserError(f"{path} {NOT_UTF8}.")
    raise layout.missing_columns(widest, str(path))


def _records(lines: _Lines, delimiter: str, width: int, may_be_unquoted: bool) -> Iterator[list[str]]:
    """The cells of each row. Where quotation marks cannot be quoting, they are text, and the row is one line."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := lines.next():
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True):
                # Whole rows between two stray marks of an unquoted TSV look like one cell with line breaks.
                if len(taken) > 1 and may_be_unquoted and _are_whole_rows(taken, width):
                    break
                taken.clear()
                yield cells
            else:
                return
        except csv.Error as error:
            if "end of data" in str(error):  # a cell was cut, unless a stray mark opened it and whole rows follow
                is_whole = taken[-1].count(delimiter) == width - 1 and (may_be_unquoted or len(taken) > 1)
                lines.ends_in_quotes |= not is_whole
        first, *others = taken
        taken.clear()
        lines.give_back(others)
        yield first.rstrip("\r\n").split(delimiter)


def _are_whole_rows(lines: list[str], width: int) -> bool:
    return all(line.count("\t") == width - 1 for line in lines)


def _alone_is_short(block: list[Record], width: int) -> bool:
    """Whether the last row lacks cells, where the others do not leave theirs out."""
    short = [row for row, cells in block if 0 < len(cells) < width and any(map(str.strip, cells))]
    return short == [block[-1][0]] and len(block) > 1


def _cells(header: list[str], block: list[Record], delimiter: str, text_place: int | None, is_cut: bool) -> Cells:
    faults = _shape_faults(block, len(header), text_place)
    if is_cut:
        faults[block[-1][0]] = "stops midway, so the file may have been cut off; if it was not, add a line end"

    def columns_of(records: list[Record]) -> list[pa.Array]:
        flat = pa.array(list(chain.from_iterable(cells for _, cells in records)), STRING)
        return [flat.take(np.arange(place, len(flat), len(header))) for place in range(len(header))]

    good = [record for record in block if record[0] not in faults] if faults else block
    try:
        columns = columns_of(good)
    except UnicodeEncodeError:
        faults |= {row: NOT_UTF8 for row, cells in good if any(map(is_undecoded, cells))}
        good = [record for record in block if record[0] not in faults]
        columns = columns_of(good)
    rejects = [Reject(row, faults[row], delimiter.join(cells)) for row, cells in block if row in faults]
    return Cells(header, columns, np.array([row for row, _ in good], dtype=np.int64), rejects, spreadsheet=True)


def _shape_faults(block: list[Record], width: int, text_place: int | None) -> dict[int, str]:
    """Fit each row to the header where only empty cells differ, and say what is wrong with the others."""
    faults: dict[int, str] = {}
    opened: list[int] = []  # short rows from one that ends in its text, which may be the pieces of one row
    last = -1
    for row, cells in [record for record in block if len(record[1]) != width]:
        if row != last + 1:
            opened = []
        last = row
        if any(cell.strip() for cell in cells[width:]):
            faults[row] = f"has {len(cells)} cells, and the header {width}; quote text that holds the separator"
        elif opened and text_place is not None and len(cells) == width - text_place:
            faults |= dict.fromkeys([*opened, row], "is part of a row broken by a line break; quote such text")
            opened = []
        elif opened and len(cells) <= 1:
            opened.append(row)
        else:
            opened = [row] if len(cells) - 1 == text_place else []
        if row not in faults:
            cells[:] = (cells + [""] * width)[:width]
    return faults
