"""Importing a table: all of its batches at once."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.features import survey
from rumorray.data.importing.findings import Findings
from rumorray.data.importing.formats import Source, read_cells, source_name
from rumorray.data.importing.layout import Layout, list_columns
from rumorray.data.importing.stream import NO_TEXT, read_batches
from rumorray.data.importing.threads import NO_SOURCE, REPEAT, Rows
from rumorray.data.importing.values import are_rounded
from rumorray.data.readers.archives import check_compressed
from rumorray.data.schema import FeatureType, with_columns
from rumorray.errors import UserError
from rumorray.wording import counted, some

# Leaving these rows out loses nothing that a model could use.
_HARMLESS = (NO_TEXT, NO_SOURCE, REPEAT)
_LABEL_COLUMNS = ("label", "event", "split")


def read_table(
    source: Source,
    layout: Layout,
    features: Mapping[str, FeatureType | None],
    labels: Path | None,
    *,
    skip_bad_rows: bool,
) -> Findings:
    name = source_name(source)
    if isinstance(source, str | os.PathLike):
        check_compressed(Path(source).expanduser())
    types, export = survey(read_cells(source, layout), layout, features, name)
    layout = replace(layout, features=types)
    rows, found = _all_rows(source, layout, skip_bad_rows)
    if labels is not None:
        _add_labels(rows, labels, skip_bad_rows)
    rows.attach()
    if export is None:
        rows.unify("event")
        rows.unify("publisher")
    # An export always has the column, which is blank if its dataset had no events.
    may_infer_events = export is None or "event" not in found
    return Findings(rows.posts, layout, sorted(rows.rejects), rows.notes, export, may_infer_events)


def _all_rows(source: Source, layout: Layout, skip_bad_rows: bool) -> tuple[Rows, set[str]]:
    name, batches = source_name(source), []
    for batch in read_batches(source, layout):
        batches.append(batch)
        _stop_at_bad_rows(batch.rejects, name, skip_bad_rows)
    found = {column for batch in batches for column in batch.found}
    unused = list(dict.fromkeys(column for batch in batches for column in batch.unused))
    posts = pa.concat_tables(batch.posts for batch in batches).combine_chunks()
    numbers = np.concatenate([batch.rows for batch in batches])
    rows = Rows(posts, numbers, [reject for batch in batches for reject in batch.rejects])
    if rounded := [each for batch in batches for each in batch.rounded]:
        rows.separate({value for _, column, value in rounded if column == "id"})
        named = some([f"{column} {value} in row {row}" for row, column, value in rounded])
        rows.notes.append(f"Rounded by a spreadsheet, so never merged or looked up: {named}. Save ids as text")
    rows.drop_repeats()
    _stop_at_bad_rows(rows.rejects, name, skip_bad_rows)
    if unused:
        rows.notes.append(f"Columns not used (see --column and --feature): {list_columns(unused)}")
    return rows, found


def _add_labels(rows: Rows, labels: Path, skip_bad_rows: bool) -> None:
    """From a second table, by id. Where it has a value, that holds."""
    name = str(labels)
    listed, found = _all_rows(labels, Layout(needs=("id", "label")), skip_bad_rows)
    ids = listed.column("id")
    if (rounded := are_rounded(ids)).any():
        raise UserError(f"{name}, row {listed.numbers[rounded][0]} has a rounded id. Save ids as text.")
    places = positions_in(rows.column("id"), ids)
    matched = listed.posts.take(pa.array(places, mask=places < 0))
    changed = {each: pc.coalesce(matched[each], rows.posts[each]) for each in _LABEL_COLUMNS if each in found}
    rows.posts = with_columns(rows.posts, **changed)
    if spare := ids.filter(positions_in(ids, rows.column("id")) < 0).to_pylist():
        rows.notes.append(f"{counted(len(spare), 'id')} in {name} with no post: {some(spare)}")
    if bad := [f"row {reject.row} {reject.reason}" for reject in listed.rejects if reject.reason != REPEAT]:
        rows.notes.append(f"Left out of {name}: {some(bad)}")


def _stop_at_bad_rows(rejects: list[Reject], name: str, skip_bad_rows: bool) -> None:
    if not skip_bad_rows and (bad := [reject for reject in rejects if reject.reason not in _HARMLESS]):
        others = f" Also at fault: {some([f'row {reject.row}' for reject in bad[1:]])}." if bad[1:] else ""
        raise UserError(
            f"{name}, row {bad[0].row} {bad[0].reason}.{others} Nothing was imported. "
            "Correct the table, or pass --skip-bad-rows to leave such rows out."
        )
