"""The posts to enrich, from a dataset, a file or a frame, and where the result may go without harm."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Mask
from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, dataset_file, describe, read_corpus, save_dataset, stored_names
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.formats import Source, path_of
from rumorray.data.importing.layout import EMBEDDED, Layout, name_key
from rumorray.data.importing.rows import KEPT_PREFIX, WRITTEN_ID, Rows
from rumorray.data.schema import FEATURE_PREFIX, SOURCE, feature_types, only_posts, with_columns
from rumorray.data.trees import nearest_marked
from rumorray.data.writing import SUFFIXES, format_of, write_table
from rumorray.errors import UserError
from rumorray.output import Output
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

    def destination(self, out: str | os.PathLike[str] | None, command: str, tag: str, overwrite: bool) -> Output | None:
        """The file to write: `out`, or for a file `NAME.TAG.csv` beside it."""
        if out is None and (file := self.file):
            out = file.with_name(f"{file.stem}.{tag}{file.suffix if file.suffix.lower() in SUFFIXES else '.csv'}")
        if out is None:
            return None
        format_of(Path(out))
        return Output(out, command, overwrite, [self.file])

    def write(self, table: pa.Table, output: Output) -> None:
        """As `data export` would, so that it imports with its features."""
        table = self.note.model_copy(update={"features": feature_types(table)}).added_to(table)
        with output.draft() as draft:
            write_table(draft, table.schema, [table], format_of(output.path))
        log.info("Wrote %s posts to %s", f"{len(table):,}", output.path)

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
        return PostTable(source, corpus.posts, ExportNote.of(corpus, info), {}, dataset=info)
    return _read_table(source, layout)


def _names_a_dataset(source: str, home: Location) -> bool:
    path = Path(source)
    return source in {*CATALOG, *stored_names(home)} or not (path.suffix or path.name != source or path.exists())


def _read_table(source: Source, layout: Layout) -> PostTable:
    rejects: list[Reject] = []
    rows = Rows(source, layout, rejects.extend)
    note = rows.survey() or ExportNote(threads=0)  # so that an import completes it, as it would the table itself
    rows.layout = replace(rows.layout, keep=list(rows.unused))
    table = pa.concat_tables(rows).filter(~pc.field(EMBEDDED)).combine_chunks()
    if rejects:
        log.warning("Left out of %s: %s.", rows.name, some([f"row {each.row} {each.reason}" for each in rejects]))
    if rows.rounded:
        log.warning("Rounded by a spreadsheet, so never looked up: %s. Save ids as text.", some(rows.rounded))
    if not len(table):
        raise UserError(f"{rows.name} holds no posts.")
    others = {name: table[KEPT_PREFIX + name].combine_chunks() for name in rows.layout.keep}
    return PostTable(
        rows.name, with_columns(only_posts(table), id=table[WRITTEN_ID]), note, others, file=path_of(source)
    )
