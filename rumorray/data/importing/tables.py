"""Importing tables: all of their threads at once."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.importing.building import OF_THREADS, Findings
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.formats import Source, path_of
from rumorray.data.importing.layout import Layout, list_columns
from rumorray.data.importing.rows import NO_TEXT, Rows
from rumorray.data.importing.threads import CIRCLE, NO_WORDS, REPEAT, WRITTEN_LINK, Threads
from rumorray.data.importing.values import are_rounded
from rumorray.data.readers.archives import check_compressed
from rumorray.data.schema import POSTS, STRING, only_posts, with_columns
from rumorray.errors import UserError
from rumorray.storage import scratch_folder
from rumorray.wording import counted, some

# Leaving these rows out loses nothing that a model could use.
_HARMLESS = (NO_TEXT, NO_WORDS, CIRCLE, REPEAT)
_PIECE_ROWS = 2**16


def read_tables(
    tables: Sequence[tuple[Source, Layout]], skip_bad_rows: bool, optional: Container[str] = ()
) -> Findings:
    """The first table must have each column that its layout names, but for those of ours that are `optional`."""
    left_out: list[Reject] = []

    def on_rejects(rejects: list[Reject]) -> None:
        left_out.extend(rejects)
        if not skip_bad_rows and (bad := sorted(reject for reject in rejects if reject.reason not in _HARMLESS)):
            others = f" Also at fault: {some([f'row {reject.row}' for reject in bad[1:]])}." if bad[1:] else ""
            raise UserError(
                f"{bad[0].file}, row {bad[0].row} {bad[0].reason}.{others} Nothing was imported. "
                "Correct the table, or pass --skip-bad-rows to leave such rows out."
            )

    for path in filter(None, (path_of(source) for source, _ in tables)):
        check_compressed(path)
    first = Rows(*tables[0], on_rejects)
    note = first.survey(optional)
    layout = replace(first.layout, only_labelled=first.layout.only_labelled or first.is_queue)
    found = Findings(POSTS.empty_table(), layout, metric=first.metric)
    found.task, found.export = (note, None) if first.is_queue else (None, note)
    readers = [
        first,
        *(Rows(each, replace(layout, features=first.layout.features), on_rejects) for each, layout in tables[1:]),
    ]
    for rows in readers:
        rows.check_labels_are_true()
    blocks: Iterable[pa.Table] = chain(*readers)
    if len(tables) > 1 and _ids_restart(Rows(*table, lambda _: None) for table in tables):
        found.notes.append("The files use the same ids for different posts, so each id starts with its file's number")
        blocks = (_numbered(posts, file) for file, rows in enumerate(readers, start=1) for posts in rows)
    with scratch_folder() as scratch:
        _gather(Threads(blocks, scratch, on_rejects).pieces(_PIECE_ROWS), found)
    found.left_out = sorted(left_out, key=lambda reject: (reject.file, reject.row))
    found.columns = set().union(*(rows.found for rows in readers))
    if rounded := some([each for rows in readers for each in rows.rounded]):
        found.notes.append(f"Rounded by a spreadsheet, so never merged or looked up: {rounded}. Save ids as text")
    if unused := list({name: None for rows in readers if not rows.is_queue for name in rows.unused}):
        found.notes.append(f"Columns not used (see --column and --feature): {list_columns(unused)}")
    return found


def read_labels(file: Path, layout: Layout, skip_bad_rows: bool) -> Findings:
    """A table of ids and labels, which may give events and parts too."""
    columns = {**layout.columns} | dict.fromkeys(set(POSTS.names) - {"id", *OF_THREADS}, "")
    layout = Layout(columns, needs=("id", "label"), encoding=layout.encoding)
    listed = read_tables([(file, layout)], skip_bad_rows, optional=columns)
    if are_rounded(listed.posts["id"].combine_chunks()).any():
        raise UserError(f"{file} has ids that a spreadsheet has rounded. Save ids as text.")
    return listed


def add_labels(found: Findings, listed: Findings, file: Path) -> None:
    """Where the second table has a value, that holds."""
    posts, ids, found.task = found.posts, listed.posts["id"], listed.task or found.task
    if ((places := positions_in(posts["id"], ids)) < 0).all():
        raise UserError(f"None of the ids in {file} is a post's. It has: {some(ids.to_pylist()) or 'none'}.")
    matched = listed.posts.select(OF_THREADS).take(pa.array(places, mask=places < 0))
    found.posts = with_columns(posts, **{name: pc.coalesce(matched[name], posts[name]) for name in OF_THREADS})
    found.layout = replace(found.layout, only_labelled=found.layout.only_labelled or listed.layout.only_labelled)
    if spare := ids.filter(positions_in(ids, posts["id"]) < 0).to_pylist():
        found.notes.append(f"{counted(len(spare), 'id')} in {file} with no post: {some(spare)}")
    if bad := [f"row {reject.row} {reject.reason}" for reject in listed.left_out if reject.reason != REPEAT]:
        found.notes.append(f"Left out of {file}: {some(bad)}")


def _ids_restart(files: Iterable[Rows]) -> bool:
    """Whether an id stands for one text in one file, and for another in the next."""
    blocks = (with_columns(each, file=pa.repeat(at, len(each))) for at, rows in enumerate(files) for each in rows)
    posts = pa.concat_tables(block.select(["id", "text", "file"]) for block in blocks)
    firsts = posts.take(positions_in(posts["id"], posts["id"]))
    return bool(pc.any(pc.and_(*(pc.not_equal(posts[name], firsts[name]) for name in ("text", "file")))).as_py())


def _numbered(posts: pa.Table, file: int) -> pa.Table:
    ids, parents = (pc.utf8_replace_slice(posts[name], 0, 0, f"{file}:") for name in ("id", "parent_id"))
    return with_columns(posts, id=ids, parent_id=parents)


def _gather(pieces: Iterable[pa.Table], found: Findings) -> None:
    tables, orphans, nulls = [], [], pa.nulls(0, STRING)
    for piece in pieces:
        orphans += [f"row {row}" for row in piece["row"].filter(piece["orphan"]).to_pylist()]
        links = piece.select(["id", *WRITTEN_LINK]).filter(piece["orphan"]).rename_columns(WRITTEN_LINK)
        found.orphans = pa.concat_tables([found.orphans, links])
        # Most columns are empty, and share one buffer.
        empty = [name for name in POSTS.names if name != "time" and piece[name].null_count == len(piece)]
        nulls = max(nulls, pa.nulls(len(piece), STRING), key=len)
        tables.append(only_posts(with_columns(piece, **dict.fromkeys(empty, nulls[: len(piece)]))))
    found.posts = pa.concat_tables(tables or [found.posts])
    pa.default_memory_pool().release_unused()
    if orphans:
        what = "whose parent is not in the table, kept as source posts"
        found.notes.append(f"{counted(len(orphans), 'reply', 'replies')} {what} ({some(orphans)})")
