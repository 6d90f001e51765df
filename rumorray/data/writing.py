"""A table as CSV, TSV, JSON Lines or Parquet, written a piece at a time."""

import codecs
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from pydantic_core import to_json

from rumorray.data.importing.cells import BLOCK_ROWS, mask_of, strings_of, without
from rumorray.data.importing.values import escape_formulas
from rumorray.data.schema import STRING, TIME
from rumorray.errors import UserError

TableFormat = Literal["csv", "tsv", "jsonl", "parquet"]
SUFFIXES: dict[str, TableFormat] = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".parquet": "parquet"}
_OTHER_SUFFIXES: dict[str, TableFormat] = {".txt": "csv", "": "csv", ".ndjson": "jsonl"}


def format_of(path: Path, further: Iterable[str] = ()) -> TableFormat:
    """An error also offers the `further` suffixes, which the caller writes itself."""
    if style := (SUFFIXES | _OTHER_SUFFIXES).get(path.suffix.lower()):
        return style
    raise UserError(f"Cannot tell a format from the name {path}. End it in one of: {', '.join([*SUFFIXES, *further])}.")


def write_table(
    draft: Path, schema: pa.Schema, pieces: Iterable[pa.Table], style: TableFormat, *, exact: bool = True
) -> None:
    """If it is to be `exact`, CSV tells empty text from none by an apostrophe."""
    blocks = (block for piece in pieces for block in piece.to_batches(BLOCK_ROWS))
    if style == "parquet":
        with pq.ParquetWriter(draft, schema, compression="zstd") as parquet:
            for piece in pieces:
                parquet.write_table(piece)
    elif style == "jsonl":
        with draft.open("wb") as lines:
            lines.writelines(to_json(row) + b"\n" for block in blocks for row in block.to_pylist())
    else:
        header, is_ascii = _inert(pa.RecordBatch.from_pylist([], schema), exact).schema, "".join(schema.names).isascii()
        with pa.csv.CSVWriter(
            draft, header, write_options=pa.csv.WriteOptions(delimiter="," if style == "csv" else "\t")
        ) as writer:
            for block in blocks:
                writer.write_batch(_inert(block, exact))
                texts = (column for column in block.columns if column.type == STRING)
                is_ascii = is_ascii and all(pc.all(pc.string_is_ascii(each), min_count=0).as_py() for each in texts)
        if not is_ascii:  # without the mark, Excel takes the file for the system's legacy encoding
            with draft.rename(draft.with_name(f"{draft.name}~")).open("rb") as body, draft.open("wb") as marked:
                marked.write(codecs.BOM_UTF8)
                shutil.copyfileobj(body, marked)


def _inert(block: pa.RecordBatch, exact: bool) -> pa.RecordBatch:
    """With times in ISO 8601, and nothing that a spreadsheet would run."""

    def spelt(column: pa.Array) -> pa.Array:
        if column.type == TIME:
            return pc.replace_substring_regex(strings_of(column), " (.*)", r"T\1Z")
        if column.type != STRING:
            return column
        return escape_formulas(column if exact else without(column, mask_of(pc.equal(column, ""))))

    return pa.record_batch(
        list(map(spelt, block.columns)), escape_formulas(pa.array(block.schema.names, STRING)).to_pylist()
    )
