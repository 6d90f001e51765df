"""A dataset as one table, which imports back unchanged."""

import codecs
import json
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.importing.cells import BLOCK_ROWS, strings_of_array
from rumorray.data.importing.layout import EXPORT_COLUMN
from rumorray.data.importing.values import escape_formulas
from rumorray.data.schema import STRING, FeatureType, feature_types
from rumorray.errors import UserError, check_format
from rumorray.storage import replacing

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
_ALWAYS_WRITTEN = ("id", "text", "label", "event")


class ExportNote(BaseModel):
    """What the rows of a table cannot say about its dataset."""

    format: int = FORMAT_VERSION
    labels: tuple[str, ...] = ()
    labels_in_use: tuple[str, ...] = ()  # if the table has others by now, `labels` and `positive` no longer hold
    positive: str | None = None
    metric: str = "accuracy"
    family: str | None = None
    features: dict[str, FeatureType] = {}
    events_inferred: bool = False

    @classmethod
    def parse(cls, text: str, source: str) -> Self:
        try:
            note = cls.model_validate_json(text)
        except ValidationError as error:
            raise UserError(f"{source}: the note in the column {EXPORT_COLUMN} is damaged. Clear that cell.") from error
        check_format(source, "export", note.format, FORMAT_VERSION)
        return note


def labels_in_use(corpus: Corpus) -> tuple[str, ...]:
    return tuple(sorted(corpus.source_column("label").drop_null().unique().to_pylist()))


def export_table(corpus: Corpus, info: DatasetInfo) -> pa.Table:
    """The posts without their empty columns, and the note in the first row."""
    posts, features = corpus.posts, corpus.feature_columns
    note = ExportNote(
        labels=info.labels,
        labels_in_use=labels_in_use(corpus),
        positive=info.positive,
        metric=info.metric,
        family=info.family,
        features=feature_types(posts),
        events_inferred=info.origin.get("events") == "inferred",
    )
    written = [name for name in posts.column_names if name in (*_ALWAYS_WRITTEN, *features) or corpus.has(name).any()]
    notes = pa.concat_arrays([pa.array([note.model_dump_json()], STRING), pa.nulls(len(posts) - 1, STRING)])
    return posts.select(written).append_column(EXPORT_COLUMN, notes)


def write_table(table: pa.Table, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(f"Cannot tell a format from the name {path}. End it in one of: {', '.join(SUFFIXES)}.")
    with replacing(path) as draft:
        if suffix == ".parquet":
            pq.write_table(table, draft, compression="zstd")
        elif suffix == ".jsonl":
            _write_lines(_with_spelt_times(table), draft)
        else:
            _write_delimited(_with_spelt_times(table), draft, "," if suffix == ".csv" else "\t")


def _with_spelt_times(table: pa.Table) -> pa.Table:
    if "time" not in table.column_names:
        return table
    spelt = pc.replace_substring_regex(strings_of_array(table["time"].combine_chunks()), " (.*)", r"T\1Z")
    return table.set_column(table.column_names.index("time"), "time", spelt)


def _write_lines(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for block in table.to_batches(BLOCK_ROWS):
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in block.to_pylist())


def _write_delimited(table: pa.Table, path: Path, delimiter: str) -> None:
    texts = {name: table[name].combine_chunks() for name in table.column_names if table[name].type != pa.float64()}
    columns = {name: escape_formulas(texts[name]) if name in texts else table[name] for name in table.column_names}
    with path.open("wb") as file:
        # Without the mark, Excel takes the file for the system's legacy encoding.
        if not all(pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in texts.values()):
            file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(delimiter=delimiter))
