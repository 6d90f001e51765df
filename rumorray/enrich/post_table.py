"""The posts to enrich, from a dataset, a file or a frame, and where the result may go without harm."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Mask
from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, dataset_file, describe, read_corpus, save_dataset, stored_names
from rumorray.data.importing.export import SUFFIXES, ExportNote, export_table, write_table
from rumorray.data.importing.features import survey
from rumorray.data.importing.formats import Source, read_cells, source_name
from rumorray.data.importing.layout import EXPORT_COLUMN, Layout, name_key
from rumorray.data.importing.stream import read_batches
from rumorray.data.schema import FEATURE_PREFIX, SOURCE, STRING, feature_types
from rumorray.data.trees import nearest_marked
from rumorray.errors import UserError
from rumorray.storage import Location
from rumorray.wording import some

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PostTable:
    name: str
    posts: pa.Table  # a table's are in its own order, and need not form threads
    note: ExportNote
    others: Mapping[str, pa.Array]  # columns that mean nothing to us, and are passed on
    dataset: DatasetInfo | None = None
    file: Path | None = None

    def of_thread(self, column: str) -> pa.Array:
        """For each post, the value on its source."""
        return self.posts[column].combine_chunks().take(self._sources)

    def where(self, posts: Mask) -> "PostTable":
        others = {name: values.filter(posts) for name, values in self.others.items()}
        return replace(self, posts=self.posts.filter(posts), others=others)

    def table(self, posts: pa.Table, added: Mapping[str, pa.Array]) -> pa.Table:
        """The enriched posts without their empty columns, then the user's other columns, then ours."""
        shown = [
            name
            for name in posts.column_names
            if name == "text" or name.startswith(FEATURE_PREFIX) or posts[name].null_count < len(posts)
        ]
        taken = set(map(name_key, [*shown, *added]))
        others = {f"input_{name}" if name_key(name) in taken else name: each for name, each in self.others.items()}
        return pa.table({name: posts[name] for name in shown} | others | dict(added))

    def destination(self, out: str | os.PathLike[str] | None, tag: str) -> Path | None:
        """The file to write: `out`, or for a file `NAME.TAG.csv` beside it."""
        if out is None:
            return self.file and _beside(self.file, tag)
        path = Path(out).expanduser()
        if path.suffix.lower() not in SUFFIXES:
            raise UserError(f"Cannot tell a format from the name {path}. End it in one of: {', '.join(SUFFIXES)}.")
        if self.file and path.exists() and path.samefile(self.file):
            raise UserError(f"{path} is the input, which is never overwritten. Give `--out` another name.")
        return path

    def write(self, table: pa.Table, path: Path) -> None:
        """As `data export` would, so that it imports with its features."""
        note = self.note.model_copy(update={"features": feature_types(table)}).model_dump_json()
        for place, field in enumerate(table.schema):
            if pa.types.is_timestamp(field.type) and field.name != "time":
                table = table.set_column(place, field.name, table[place].cast(STRING))
        write_table(table.append_column(EXPORT_COLUMN, pa.array([note, *[None] * (len(table) - 1)], STRING)), path)
        log.info("Wrote %s posts to %s", f"{len(table):,}", path)

    def save(self, posts: pa.Table, name: str, home: Location, **origin: str) -> None:
        """As a dataset like the one that they came from."""
        assert self.dataset
        like, corpus = self.dataset, Corpus(posts.combine_chunks(), self.dataset.labels)
        if "features" in like.origin:  # a model trained on it reads these from new files
            origin |= Layout.from_origin(like.origin, features=feature_types(posts)).to_origin()
        details = describe(
            corpus, name, family=like.family, positive=like.positive, metric=like.metric, origin=like.origin | origin
        )
        save_dataset(home, corpus, details)
        log.info("Stored the dataset '%s'.", name)

    def check_name(self, name: str, home: Location, command: str) -> None:
        """A new dataset may replace only one that was made from this one in the same way."""
        if not self.dataset:
            raise UserError(f"{self.name} is not a dataset, so it takes `--out` and no `--name`.")
        is_stored = dataset_file(home, name).exists()
        is_ours = is_stored and obtain(name, home).origin.get("made_by") == f"{command} {self.name}"
        if name.lower() in CATALOG or (is_stored and not is_ours):
            raise UserError(f"There is a dataset named '{name}' already. Give `--name` another.")

    def check_unchanged(self, home: Location) -> None:
        if self.dataset != obtain(self.name, home):
            raise UserError(f"Dataset '{self.name}' changed while it was in use. Run the command again.")

    @cached_property
    def _sources(self) -> pa.Array:
        loose = Corpus(self.posts, ())
        roots = nearest_marked(loose.parents, loose.is_kind(SOURCE))
        return pa.array(np.where(roots < 0, np.arange(len(roots)), roots))


def read_post_table(source: Source, layout: Layout, home: Location) -> PostTable:
    """A string that names both a dataset and a file means the dataset; `./NAME` is the file."""
    if isinstance(source, str) and _names_a_dataset(source, home):
        if layout.columns or layout.sheet:
            raise UserError(f"{source} is a dataset, so it takes no `--column` or `--sheet`.")
        info = obtain(source, home)
        corpus = read_corpus(home, info)
        note = ExportNote.parse(export_table(corpus, info)[EXPORT_COLUMN][0].as_py(), source)
        return PostTable(source, corpus.posts, note, {}, dataset=info)
    return _read_table(source, layout)


def _names_a_dataset(source: str, home: Location) -> bool:
    path = Path(source)
    return source in {*CATALOG, *stored_names(home)} or not (path.suffix or path.name != source or path.exists())


def _read_table(source: Source, layout: Layout) -> PostTable:
    name = source_name(source)
    features, note = survey(read_cells(source, layout), layout, {}, name)
    layout = replace(layout, features=features)
    batches = list(read_batches(source, replace(layout, keep=next(read_batches(source, layout)).unused)))
    if rejects := [f"row {reject.row} {reject.reason}" for batch in batches for reject in batch.rejects]:
        log.warning("Left out of %s: %s.", name, some(rejects))
    if rounded := [f"{column} {value} in row {row}" for batch in batches for row, column, value in batch.rounded]:
        log.warning("Rounded by a spreadsheet, so never looked up: %s. Save ids as text.", some(rounded))
    posts, kept = (pa.concat_tables(getattr(batch, part) for batch in batches) for part in ("posts", "kept"))
    if not len(posts):
        raise UserError(f"{name} holds no posts.")
    others = {column: kept[column].combine_chunks() for column in kept.column_names}
    file = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    return PostTable(name, posts.combine_chunks(), note or ExportNote(), others, file=file)


def _beside(file: Path, tag: str) -> Path:
    path = file.with_name(f"{file.stem}.{tag}{file.suffix if file.suffix.lower() in SUFFIXES else '.csv'}")
    if path.exists():
        raise UserError(f"{path} exists already. Name it with `--out` to replace it, or name another file.")
    return path
