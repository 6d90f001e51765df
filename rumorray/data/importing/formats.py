"""From a file of any supported format, or a frame, to blocks of cells."""

import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from rumorray.data.importing.cells import BLOCK_ROWS, MOST_TITLE_ROWS, Cells, blocks, strings_of, strings_of_array
from rumorray.data.importing.delimited import read_delimited, read_lines
from rumorray.data.importing.layout import Layout, name_key
from rumorray.data.importing.objects import read_objects
from rumorray.data.readers.archives import MOST_UNPACKED_BYTES, read_members
from rumorray.data.readers.checkthat import read_checkthat
from rumorray.errors import UserError, unknown

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

_WORKBOOKS = {".xlsx", ".xlsm", ".xls"}
_JSON = {".json", ".jsonl", ".ndjson"}
_DELIMITED = {".csv", ".tsv"}
_HEADER_BYTES = 1_000
_CHECKTHAT_NAMES = {"topic": "collection", "tweet_id": "post_id", "tweet_text": "text", "class_label": "label"}
_CHECKTHAT_HEADINGS = {*_CHECKTHAT_NAMES, "tweet_url"}


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "The frame"


def read_cells(source: Source, layout: Layout) -> Iterator[Cells]:
    """At least one block."""
    return _file(Path(source).expanduser(), layout) if isinstance(source, str | os.PathLike) else _frame(source)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOKS


def _file(path: Path, layout: Layout) -> Iterator[Cells]:
    if not path.is_file():
        raise UserError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    suffix = path.suffix.lower()
    if layout.sheet is not None and not is_workbook(path):
        raise UserError(f"{path} is not a workbook, so it has no sheet '{layout.sheet}'.")
    try:
        if is_workbook(path):
            yield from _workbook(path, layout)
        elif suffix in (".parquet", ".pq"):
            yield from _parquet(path)
        elif is_checkthat(path):
            yield _checkthat(path, layout)
        elif zipfile.is_zipfile(path):
            raise UserError(f"{path} is an archive, and not of CheckThat! files. Unpack it, and give the table in it.")
        else:
            yield from _text(path, layout)
    except (pa.ArrowException, CalamineError, OSError) as error:
        raise UserError(f"{path} cannot be read as a {suffix or 'text'} file: {error}") from error


def is_checkthat(path: Path) -> bool:
    """Whether a file, or the first `.tsv` file in a zip or folder, has the header of the CheckThat! lab's files."""
    if path.is_dir() or zipfile.is_zipfile(path):
        _, content = next(read_members(path, lambda name: name.suffix.lower() == ".tsv"), (None, b""))
    else:
        with path.open("rb") as file:
            content = file.read(_HEADER_BYTES)
    first = content[:_HEADER_BYTES].decode("utf-8-sig", errors="replace").lower().strip().splitlines()[:1]
    headings = {cell.strip(' "') for line in first for cell in line.strip().split("\t")}
    return headings | {"tweet_url", "class_label"} == _CHECKTHAT_HEADINGS


def _frame(frame: "pd.DataFrame") -> Iterator[Cells]:
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    header = [str(name) for name in frame.columns]
    for start in range(0, max(len(frame), 1), BLOCK_ROWS):
        block = frame.iloc[start : start + BLOCK_ROWS]
        yield Cells(header, [_series(column) for _, column in block.items()], np.arange(len(block)) + start + 1)


def _series(column: "pd.Series[Any]") -> pa.Array:
    try:
        values = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):  # values of several types
        return strings_of([None if gap else value for value, gap in zip(column, column.isna(), strict=True)])
    return strings_of_array(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def _checkthat(path: Path, layout: Layout) -> Cells:
    posts = read_checkthat(path)
    names = {name: name for name in posts.column_names if posts[name].null_count < len(posts)}
    names |= {theirs: ours for theirs, ours in _CHECKTHAT_NAMES.items() if theirs in layout.keep}
    columns = [strings_of_array(posts[ours].combine_chunks()) for ours in names.values()]
    return Cells(list(names), columns, np.arange(len(posts)) + 2)


def _text(path: Path, layout: Layout) -> Iterator[Cells]:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    lines = read_lines(path)
    head = list(islice(lines, 3))
    filled = [line.strip() for line in head if line.strip()]
    if suffixes & _JSON or (not suffixes & _DELIMITED and filled and filled[0].startswith(("{", "[{"))):
        spread = bool(filled) and (filled[0] in "{[" or (".json" in suffixes and not _is_json(filled[0])))
        return read_objects(path, chain(head, lines), one_a_line=not spread)
    return read_delimited(path, layout)


def _is_json(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parquet(path: Path) -> Iterator[Cells]:
    with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        schema, start = file.schema_arrow, 1
        empty = pa.RecordBatch.from_pylist([], schema=schema)
        for block in file.iter_batches(BLOCK_ROWS) if file.metadata.num_rows else [empty]:
            yield Cells(schema.names, [strings_of_array(each) for each in block.columns], np.arange(len(block)) + start)
            start += len(block)


def _workbook(path: Path, layout: Layout) -> Iterator[Cells]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            if sum(entry.file_size for entry in zipped.infolist()) > MOST_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to more than the limit of {MOST_UNPACKED_BYTES >> 30} GiB.")
    with CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if name_key(name) == name_key(layout.sheet or name)]
        if not names:
            raise unknown("sheet", layout.sheet or "", book.sheet_names)
        sheets = {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    headers = {name: place for name, rows in sheets.items() if (place := _header_place(rows, layout)) is not None}
    if not headers:
        widest = max(sheets[names[0]][:MOST_TITLE_ROWS], key=lambda row: sum(map(bool, row)), default=[])
        raise layout.missing_columns([str(cell) for cell in widest], str(path))
    if len(headers) > 1:
        raise UserError(f"{path} has posts on several sheets: {', '.join(headers)}. Pick one with --sheet.")
    ((name, place),) = headers.items()
    header = [str(cell) for cell in sheets[name][place]]
    for block in blocks(enumerate(sheets[name][place + 1 :], start=place + 2)):
        columns = [strings_of([cells[column] for _, cells in block]) for column in range(len(header))]
        yield Cells(header, columns, np.array([row for row, _ in block], dtype=np.int64), spreadsheet=True)


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell merged down a column, such as an event beside its posts, counts in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _header_place(rows: Sequence[Sequence[Any]], layout: Layout) -> int | None:
    titles = enumerate(rows[:MOST_TITLE_ROWS])
    return next((place for place, row in titles if layout.is_header([str(cell) for cell in row])), None)
