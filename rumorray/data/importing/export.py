"""A dataset as one table, which imports back unchanged."""

from collections.abc import Iterable
from typing import Self

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.importing.cells import Cells
from rumorray.data.importing.layout import EXPORT_COLUMN, find_column
from rumorray.data.importing.values import present
from rumorray.data.schema import STRING, FeatureType, feature_types
from rumorray.errors import UserError, check_format

FORMAT_VERSION = 1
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
    threads: int | None = None

    @classmethod
    def of(cls, corpus: Corpus, info: DatasetInfo) -> Self:
        described = info.model_dump(include={"labels", "positive", "metric", "family", "threads"})
        inferred, features = info.origin.get("events") == "inferred", feature_types(corpus.posts)
        return cls(labels_in_use=labels_in_use(corpus), features=features, events_inferred=inferred, **described)

    @classmethod
    def find(cls, blocks: Iterable[Cells], source: str, column: str = EXPORT_COLUMN) -> Self:
        """It is in the first row, unless the table has been sorted or filtered."""
        places = ((cells, find_column(column, cells.header, source)) for cells in blocks)
        texts = (
            text
            for cells, at in places
            if at is not None
            for text in present(cells.columns[at]).drop_null().to_pylist()
        )
        try:
            note = cls.model_validate_json(next((text for text in texts if text != column), "{}"))
        except ValidationError as error:
            raise UserError(f"{source}: the note in the column {column} is damaged. Clear that cell.") from error
        check_format(source, "export", note.format, FORMAT_VERSION)
        return note

    def added_to(self, table: pa.Table) -> pa.Table:
        notes = pa.concat_arrays([pa.array([self.model_dump_json()], STRING), pa.nulls(len(table) - 1, STRING)])
        return table.append_column(EXPORT_COLUMN, notes)


def labels_in_use(corpus: Corpus) -> tuple[str, ...]:
    return tuple(sorted(corpus.source_column("label").drop_null().unique().to_pylist()))


def export_table(corpus: Corpus, info: DatasetInfo) -> pa.Table:
    """The posts without their empty columns, and the note in the first row."""
    always = (*_ALWAYS_WRITTEN, *corpus.feature_columns)
    written = [name for name in corpus.posts.column_names if name in always or corpus.has(name).any()]
    return ExportNote.of(corpus, info).added_to(corpus.posts.select(written))
