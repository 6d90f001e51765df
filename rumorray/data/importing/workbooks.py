"""The sheet of a workbook that holds the posts."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook

from rumorray.data.importing.cells import MOST_TITLE_ROWS, Cells, blocks, strings_of
from rumorray.data.importing.layout import REPLIES_SHEET, Layout, is_queue, name_key, numbered_columns
from rumorray.data.readers.archives import opened_zip
from rumorray.errors import UserError, unknown

MOST_CELLS = 30_000_000  # of a sheet, from A1 to its furthest row and column

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^/>]*>')


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xls")


def read_workbook(path: Path, layout: Layout) -> Iterator[Cells]:
    if zipfile.is_zipfile(path):
        _check_extent(path)
    with CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if name_key(name) == name_key(layout.sheet or name)]
        if not names:
            raise unknown("sheet", layout.sheet or "", book.sheet_names)
        sheets = {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    headers = {name: found for name, rows in sheets.items() if (found := _header(rows, layout))}
    if not headers:
        widest = max(sheets[names[0]][:MOST_TITLE_ROWS], key=lambda row: sum(map(bool, row)), default=[])
        raise layout.missing_header([str(cell) for cell in widest], str(path))
    queues = [name for name, (_, header) in headers.items() if is_queue(header)]
    if len(chosen := queues or list(headers)) > 1:
        raise UserError(f"{path} has posts on several sheets: {', '.join(chosen)}. Pick one with --sheet.")
    for name in chosen + [REPLIES_SHEET] * bool(queues and REPLIES_SHEET in headers.keys() - queues):
        row, header = headers[name]
        for block in blocks(sheets[name][row:], len):
            columns = [strings_of([cells[column] for cells in block]) for column in range(len(header))]
            yield Cells(header, columns, row + 1 + np.arange(len(block)), spreadsheet=True)
            row += len(block)


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell merged down a column, such as an event beside its posts, counts in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _header(rows: Sequence[Sequence[Any]], layout: Layout) -> tuple[int, list[str]] | None:
    """Its row's number, and its names."""
    titles = enumerate(([str(cell) for cell in row] for row in rows[:MOST_TITLE_ROWS]), start=1)
    numbered = [(0, numbered_columns(len(row))) for row in rows[:1]]
    return next((each for each in (titles if layout.header else numbered) if layout.is_header(each[1])), None)


def _check_extent(path: Path) -> None:
    """A sheet is read as one rectangle, so one stray cell far away could take all memory."""
    with opened_zip(path) as zipped:
        for name in filter(partial(re.search, r"worksheets/[^/]+\.xml$"), zipped.namelist()):
            with zipped.open(name) as sheet:
                row, column = _furthest(sheet)
            if row * sum(26**place * (letter - 64) for place, letter in enumerate(column[::-1])) > MOST_CELLS:
                raise UserError(
                    f"{path} has a sheet that reaches row {row:,} and column {column.decode()}, over the limit of "
                    f"{MOST_CELLS:,} cells. Clear any stray cells, or save the table as CSV."
                )


def _furthest(sheet: IO[bytes]) -> tuple[int, bytes]:
    row, columns, rest = 0, {b"A"}, b""
    while chunk := sheet.read(2**22):
        cells = _FILLED_CELL.findall(rest + chunk)
        row, rest = max([row, *(int(number) for _, number in cells)]), chunk[-200:]
        columns |= {column for column, _ in cells}
    return row, max(columns, key=lambda column: (len(column), column))
