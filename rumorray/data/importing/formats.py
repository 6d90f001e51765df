"""From a file of any supported format, or a frame, to blocks of cells."""

import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError

from rumorray.data.claim_datasets import official_metric
from rumorray.data.importing import x_api
from rumorray.data.importing.cells import BLOCK_ROWS, Cells, strings_of
from rumorray.data.importing.delimited import read_delimited
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.objects import by_line, by_value, cells_of, read_objects
from rumorray.data.importing.text import lines_of, read_chunks
from rumorray.data.importing.workbooks import is_workbook, read_workbook
from rumorray.data.readers.archives import member_names
from rumorray.data.readers.checkthat import HEADINGS, is_checkthat, read_checkthat, tweets_of, with_unique_ids
from rumorray.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

_JSON, _DELIMITED = {".json", ".jsonl", ".ndjson"}, {".csv", ".tsv"}


def path_of(source: Source) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def source_name(source: Source) -> str:
    return str(source) if path_of(source) else "The frame"


def read_cells(source: Source, layout: Layout) -> Iterator[Cells]:
    """At least one block."""
    blocks = _file(path, layout) if (path := path_of(source)) else _frame(source, layout)
    return (_resaved_checkthat(x_api.from_twarc_csv(cells.filled()), path or Path(), layout) for cells in blocks)


def _file(path: Path, layout: Layout) -> Iterator[Cells]:
    suffix = path.suffix.lower()
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if layout.sheet is not None and not is_workbook(path):
        raise UserError(f"{path} is not a workbook, so it has no sheet '{layout.sheet}'.")
    try:
        if is_workbook(path):
            yield from read_workbook(path, layout)
        elif is_checkthat(path, layout.encoding):
            posts = read_checkthat(path, layout.encoding)
            files = [path, *member_names(path)] if path.is_dir() or zipfile.is_zipfile(path) else [path]
            yield _checkthat(posts, Cells([], [], np.arange(len(posts)) + 2), files, layout)
        elif not path.is_file() or zipfile.is_zipfile(path):
            raise UserError(f"{path} is not a table, nor a folder or zip of CheckThat! files. Give the table in it.")
        else:
            yield from (_parquet if suffix in (".parquet", ".pq") else _text)(path, layout)
    except (pa.ArrowException, CalamineError, OSError) as error:
        advice = " Unpack it first: zstd -d --long=31 FILE" if "too much memory" in str(error) else ""
        raise UserError(f"{path} cannot be read as a {suffix or 'text'} file: {error}.{advice}") from error


def _text(path: Path, layout: Layout) -> Iterator[Cells]:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    rest = read_chunks(path, layout.encoding)
    head = next(rest, "")
    chunks, first = chain([head], rest), head.lstrip().partition("\n")[0].strip()
    if suffixes & _DELIMITED or not (suffixes & _JSON or first == "[" or first.startswith(("{", "[{", "window."))):
        return read_delimited(path, lines_of(chunks, path), layout)
    by_lines = first != "{" and not first.startswith(("[", "window.")) and ".json" not in suffixes
    with suppress(ValueError, RecursionError):
        by_lines = by_lines or isinstance(json.loads(first), dict)
    entries = by_line(lines_of(chunks, path), layout) if by_lines else by_value(chunks, path, layout)
    return read_objects(path, entries, layout)


def _checkthat(posts: pa.Table, cells: Cells, files: Sequence[PurePath], layout: Layout) -> Cells:
    """The lab's posts, with any further columns of the cells."""
    names = {name: name for name in posts.column_names if posts[name].null_count < len(posts)}
    names |= {theirs: ours for theirs, ours in HEADINGS.items() if theirs in (*layout.keep, *layout.columns.values())}
    columns = {theirs: strings_of(posts[ours].combine_chunks()) for theirs, ours in names.items()}
    return replace(cells.completed(columns, HEADINGS), metric=official_metric(*files) or "accuracy")


def _resaved_checkthat(cells: Cells, path: Path, layout: Layout) -> Cells:
    """The lab's table with commas, a title or further columns, or in a workbook. Any other stays as it is."""
    found = cells.named([*HEADINGS, "tweet_url"])
    if len(found.keys() - {"class_label"}) < len(HEADINGS):
        return cells
    texts = {name: pc.utf8_trim_whitespace(each).fill_null("").to_pylist() for name, each in found.items()}
    return _checkthat(with_unique_ids(tweets_of(texts, path)), cells, [path], layout)


def _parquet(path: Path, layout: Layout) -> Iterator[Cells]:
    with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        schema, start = file.schema_arrow, 1
        empty = pa.RecordBatch.from_pylist([], schema)
        for block in file.iter_batches(BLOCK_ROWS) if file.metadata.num_rows else [empty]:
            yield cells_of(zip(schema.names, block.columns, strict=True), np.arange(len(block)) + start, layout)
            start += len(block)


def _frame(frame: Any, layout: Layout) -> Iterator[Cells]:
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise UserError(f"Give posts as a file's path or a pandas frame, not a {type(frame).__name__}.")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    for start in range(0, max(len(frame), 1), BLOCK_ROWS):
        block = frame.iloc[start : start + BLOCK_ROWS]
        columns = ((str(name), _values(column)) for name, column in block.items())
        yield cells_of(columns, np.arange(len(block)) + start + 1, layout)


def _values(column: "pd.Series[Any]") -> pa.Array | list[Any]:
    try:
        values = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):  # values of several types
        return [None if gap else value for value, gap in zip(column, column.isna(), strict=True)]
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
