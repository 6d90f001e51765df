"""Predictions as CSV, JSON Lines, Parquet or a CheckThat! submission, written a piece at a time."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from rumorray.choices import OutputFormat
from rumorray.data.importing.cells import mask_of, without
from rumorray.data.importing.layout import name_key
from rumorray.data.importing.stream import Source
from rumorray.data.importing.values import escape_formulas
from rumorray.data.schema import STRING
from rumorray.detector.feed import KEPT_PREFIX, REJECTS, WRITTEN_ID, Feed
from rumorray.detector.folder import model_files
from rumorray.detector.review import GROUP_COLUMNS, Review
from rumorray.errors import UserError
from rumorray.models.contract import Task
from rumorray.storage import replacing

_BY_SUFFIX: dict[str, OutputFormat] = {
    ".csv": "csv",
    ".txt": "csv",
    "": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_TOPIC = "COVID-19"  # of every tweet in the 2022 lab


def format_of(out: Path) -> OutputFormat:
    if out.suffix.lower() not in _BY_SUFFIX:
        raise UserError(f"Cannot write a {out.suffix} file. Use .csv, .tsv, .jsonl or .parquet, or pass --format.")
    return _BY_SUFFIX[out.suffix.lower()]


def check_targets(out: Path, rejects: Path, source: Source, model: Path) -> None:
    """Refuse to write over the input, the model, or anything else that `predict` did not write."""
    given = [Path(source).expanduser()] if isinstance(source, str | os.PathLike) else []
    spared = [file for file in (*given, *model_files(model)) if file.exists()]
    for target in filter(Path.exists, (out, rejects)):
        if not target.is_file():
            raise UserError(f"{target} is not a plain file. Give --out the name of one.")
        if any(map(target.samefile, spared)):
            raise UserError(f"Writing {target} would destroy the input or the model. Give --out another name.")
    if rejects.exists():
        with rejects.open("rb") as lines:
            if lines.readline().replace(b'"', b"").strip() != ",".join(REJECTS.names).encode():
                raise UserError(f"Rejected rows go to {rejects}, which holds something else. Give --out another name.")


def shown(feed: Feed, review: Review, labelled: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.Table]]:
    """The rows and columns that the user asked for."""
    ours = {WRITTEN_ID: pa.field("id", STRING), "label": pa.field("label", STRING)}
    ours |= {name: pa.field(name, pa.float32()) for name in feed.manifest.probability_columns}
    ours |= {field.name: field for field in GROUP_COLUMNS if review.group_duplicates}
    taken = {name_key(field.name) for field in ours.values()}
    kept = {
        KEPT_PREFIX + name: pa.field(f"input_{name}" if name_key(name) in taken else name, STRING)
        for name in feed.layout.keep
    }
    schema = pa.schema((ours | kept).values())
    return schema, (pa.table(piece.select([*ours, *kept]).columns, schema) for piece in review.queue(labelled))


def write_table(file: Path, schema: pa.Schema, pieces: Iterable[pa.Table], style: OutputFormat) -> None:
    if style == "parquet":
        with pq.ParquetWriter(file, schema, compression="zstd") as parquet:
            for piece in pieces:
                parquet.write_table(piece)
    elif style == "jsonl":
        with file.open("w", encoding="utf-8", newline="") as lines:
            for piece in filter(len, pieces):
                lines.write(piece.to_pandas().to_json(orient="records", lines=True, force_ascii=False))
    else:
        options = pa.csv.WriteOptions(delimiter="," if style == "csv" else "\t")
        inert = _inert(schema.empty_table()).schema
        with pa.csv.CSVWriter(file, inert, write_options=options) as delimited:
            for piece in pieces:
                delimited.write_table(_inert(piece))


def write_rejects(file: Path, feed: Feed) -> None:
    """With none to write, those of an earlier run go."""
    if feed.tally.rejected:
        with replacing(file) as draft:
            write_table(draft, REJECTS, feed.rejects(), "csv")
    else:
        file.unlink(missing_ok=True)


@dataclass(frozen=True)
class Submission:
    """The lab's layout has a header and no quoting, and its scorer pairs rows with the gold file's by position."""

    positive: str  # the label that is written as 1
    run_id: str

    @classmethod
    def of(cls, task: Task, run_id: str) -> Self:
        positive = "1" if set(task.labels) == {"0", "1"} else task.positive
        if len(task.labels) != 2 or positive is None:
            raise UserError(
                f"A CheckThat! submission has the labels 0 and 1, and this model's are {', '.join(task.labels)}. "
                "Train on a ct22 dataset, or on two labels imported with --positive."
            )
        if not re.fullmatch(r"\w[\w.-]*", run_id):
            raise UserError(f"The run id {run_id!r} should be letters, digits, '-', '_' and '.'.")
        return cls(positive, run_id)

    def write(self, file: Path, feed: Feed, pieces: Iterable[pa.Table]) -> None:
        with file.open("w", encoding="utf-8", newline="") as lines:
            lines.write("topic\ttweet_id\tclass_label\trun_id\n")
            for piece in pieces:
                topics = _one_cell(piece["collection"].fill_null(_TOPIC))
                ids = _one_cell(pc.coalesce(piece["post_id"], piece[WRITTEN_ID]))
                for topic, tweet, label in zip(topics, ids, piece["label"].to_pylist(), strict=True):
                    lines.write(f"{topic}\t{tweet}\t{int(label == self.positive)}\t{self.run_id}\n")
        if feed.tally.rejected:
            raise UserError(f"A submission must label every tweet, and in {feed.name}, {feed.first_reject()}.")


def _one_cell(texts: pa.ChunkedArray) -> list[str]:
    return list(escape_formulas(pc.replace_substring_regex(texts, r'[\t\r\n"]', " ").combine_chunks()).to_pylist())


def _inert(table: pa.Table) -> pa.Table:
    """With nothing that a spreadsheet would run."""

    def escaped(texts: pa.Array) -> pa.Array:
        return escape_formulas(without(texts, mask_of(pc.equal(texts, ""))))

    columns = [escaped(column.combine_chunks()) if column.type == STRING else column for column in table.columns]
    return pa.table(columns, names=escaped(pa.array(table.column_names, STRING)).to_pylist())
