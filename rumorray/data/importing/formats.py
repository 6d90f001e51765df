"""From a file of any supported format, or a frame, to blocks of cells."""

import json
import os
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from rumorray.data.importing.cells import BLOCK_ROWS, Cells, strings_of, strings_of_array
from rumorray.data.importing.delimited import read_delimited, read_lines
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.objects import read_objects
from rumorray.data.importing.workbooks import is_workbook, read_workbook
from rumorray.data.readers.archives import read_members
from rumorray.data.readers.checkthat import read_checkthat
from rumorray.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

_JSON = {".json", ".jsonl", ".ndjson"}
_DELIMITED = {".csv", ".tsv"}
_HEADER_BYTES = 1_000
_CHECKTHAT_NAMES = {"topic": "collection", "tweet_id": "post_id", "tweet_text": "text", "class_label": "label"}
_CHECKTHAT_HEADINGS = {*_CHECKTHAT_NAMES, "tweet_url"}


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "The frame"


def read_cells(source: Source, layout: Layout) -> Iterator[Cells]:
    """At least one block."""
    if isinstance(source, str | os.PathLike):
        return _file(Path(source).expanduser(), layout)
    if not hasattr(source, "iloc") or source.ndim != 2:
        raise UserError(f"Give posts as a file's path or a pandas frame, not a {type(source).__name__}.")
    return _frame(source)


def _file(path: Path, layout: Layout) -> Iterator[Cells]:
    if not path.is_file():
        raise UserError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    suffix = path.suffix.lower()
    if layout.sheet is not None and not is_workbook(path):
        raise UserError(f"{path} is not a workbook, so it has no sheet '{layout.sheet}'.")
    try:
        if is_workbook(path):
            yield from read_workbook(path, layout)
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
