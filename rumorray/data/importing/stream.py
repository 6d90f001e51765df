"""A user's table as batches of posts. Import, `predict` and `score` all read through `read_batches`.

layout = Layout.from_origin(info.origin, keep=["url"])
for batch in read_batches("feed.csv", layout):
    batch.posts, batch.rows, batch.kept, batch.rejects
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import Decimal
from rumorray.data.arrays import Ints, Mask
from rumorray.data.importing import values
from rumorray.data.importing.block import Block
from rumorray.data.importing.cells import Cells, Reject, mask_of, matching, without
from rumorray.data.importing.formats import Source, read_cells, source_name
from rumorray.data.importing.layout import EXPORT_COLUMN, TRANSLATED_BY, X_STATUS, Layout, find_column, list_columns
from rumorray.data.importing.times import times
from rumorray.data.schema import FEATURE_PREFIX, POSTS, REPLY, REPOST, SOURCE, STRING, posts_table
from rumorray.errors import UserError

__all__ = ["Batch", "Layout", "Reject", "Source", "read_batches", "source_name"]

MOST_TEXT_CHARACTERS = 1_000_000
NO_TEXT = "has no text"

_SPELLINGS = {
    "kind": {SOURCE: "post tweet original quote", REPLY: "comment response", REPOST: "retweet share"},
    "split": {"train": "training", "dev": "development val valid validation", "dev_test": "devtest", "test": "testing"},
}


@dataclass(frozen=True, eq=False)
class Batch:
    """Up to 20,000 consecutive rows. A reply's parent may be in any batch or in none, and an id may repeat."""

    # In the POSTS layout, then the layout's features. Every post has an id and a kind, and all but sources
    # have a parent_id. Labels are in lower case.
    posts: pa.Table
    rows: Ints  # each post's row as a spreadsheet numbers it; its line in JSON Lines; from 1 in Parquet or a frame
    kept: pa.Table  # the layout's `keep` columns, as text, a row for each post
    rejects: list[Reject]  # rows that gave no post. Empty rows are passed over without one.
    # Ids that a spreadsheet has rounded, as (row, column, value), to be named to the user. Such a post keeps
    # the id as written, which others may share, and has no post_id; a rounded publisher becomes null.
    rounded: list[tuple[int, str, str]]
    found: frozenset[str]  # our columns and `feature.NAME`s that the table has
    unused: tuple[str, ...]  # the table's other columns


def read_batches(source: Source, layout: Layout | None = None) -> Iterator[Batch]:
    """Read CSV, TSV, JSON Lines, JSON, Parquet, a workbook, X API tweets, a CheckThat! file or a frame, in order.

    Memory is flat for the first three, which may be compressed, and for Parquet. There is at least one batch,
    and any may be empty. A bad row becomes a reject; a missing column or an ambiguous date raises UserError.
    A CheckThat! file's topic is in `collection`, and `keep` may name its `topic` and `tweet_id`.
    For a table with no text, such as predictions, use `Layout(needs=("id", "label"))`.
    """
    layout = layout or Layout()
    reader = _Reader(source_name(source), layout)
    return map(reader.batch, read_cells(source, layout))


class _Reader:
    """Gives cells their meaning, and remembers from block to block how the table spells dates and numbers."""

    def __init__(self, source: str, layout: Layout) -> None:
        self.source, self.layout = source, layout
        self.date_order = layout.date_order
        self.decimals: dict[str, Decimal | None] = {}
        self.checked = self.exported = False
        self.count = 0

    def batch(self, cells: Cells) -> Batch:
        names = [*POSTS.names, *(FEATURE_PREFIX + name for name in self.layout.features)]
        places = {name: self.layout.find(name, cells.header, self.source) for name in names}
        kept = {name: find_column(name, cells.header, self.source) for name in self.layout.keep}
        note = find_column(EXPORT_COLUMN, cells.header, self.source)
        self.exported |= note is not None
        self._check_header(cells, kept)
        repeats_header = self._repeated_headers(cells)

        def column(place: int | None) -> pa.Array:
            if place is None:
                return pa.nulls(len(cells.rows), STRING)
            cell = without(cells.columns[place], repeats_header)
            return values.unescape_formulas(cell) if self.exported and cells.spreadsheet else cell

        block = Block(cells, {name: column(place) for name, place in places.items()})
        found = frozenset(name for name, place in places.items() if place is not None)
        for name in names:
            if name in found or name.startswith(FEATURE_PREFIX):
                block.columns[name] = self._read(block, name)
        skipped = repeats_header | ~self._filled(cells)
        if "post_id" not in found and not self.exported:
            block.take_tweet_ids()
        rounded = block.disarm_rounded_ids(exported=self.exported)
        block.generate_ids(self.count + np.cumsum(~skipped))
        self.count += int((~skipped).sum())
        is_source = block.settle_kinds()
        is_whole_dataset = self.exported and {X_STATUS, TRANSLATED_BY}.isdisjoint(cells.header)
        if "text" in self.layout.needs and not is_whole_dataset:
            block.reject(is_source & ~block.has("text") & ~block.has("bag"), NO_TEXT)
        good = ~skipped
        good[list(block.faults)] = False
        used = {*places.values(), note}
        return Batch(
            posts_table(block.columns).filter(good),
            cells.rows[good],
            pa.table({name: column(place).filter(good) for name, place in kept.items()}),
            block.rejects(skipped),
            rounded,
            found,
            tuple(name for place, name in enumerate(cells.header) if place not in used and name.strip()),
        )

    def _check_header(self, cells: Cells, kept: dict[str, int | None]) -> None:
        """Only the first, since later JSON objects may lack a key."""
        if self.checked or not cells.header:
            return
        self.checked = True
        if not self.layout.is_header(cells.header):
            raise self.layout.missing_columns(cells.header, self.source)
        for name, place in kept.items():
            if place is None:
                raise UserError(f"{self.source} has no column '{name}' to keep. It has: {list_columns(cells.header)}.")

    @staticmethod
    def _filled(cells: Cells) -> Mask:
        filled = np.zeros(len(cells.rows), dtype=bool)
        for column in cells.columns:
            if not filled.all():
                filled |= mask_of(values.trimmed(column).is_valid())
        return filled

    @staticmethod
    def _repeated_headers(cells: Cells) -> Mask:
        """Where files were joined end to end. In a table of one column, such a row may be a post."""
        same = np.full(len(cells.rows), cells.spreadsheet and len(cells.header) > 1)
        for name, column in zip(cells.header, cells.columns, strict=True):
            if same.any():
                same &= mask_of(pc.equal(pc.utf8_ltrim(column, "\ufeff"), name))
        return same

    def _read(self, block: Block, name: str) -> pa.Array:
        cells = block.columns[name]
        feature = self.layout.features.get(name.removeprefix(FEATURE_PREFIX)) if name not in POSTS.names else None
        if name in ("text", "bag"):
            too_long = mask_of(pc.greater(pc.utf8_length(cells), MOST_TEXT_CHARACTERS))
            block.reject(too_long, f"has more text than the limit of {MOST_TEXT_CHARACTERS:,} characters")
            return cells if self.exported else values.composed(values.trimmed(_with_line_feeds(cells)))
        if name == "label":
            return values.labels(cells)
        if name == "time" or feature == "number" or name in _SPELLINGS:
            return self._parse(block, name)
        if feature == "category":
            return values.categories(cells)
        cells = values.whole(values.composed(values.trimmed(cells) if name == "id" else values.present(cells, "None")))
        return pc.utf8_lower(cells) if name == "lang" else cells

    def _parse(self, block: Block, name: str) -> pa.Array:
        cells, title = values.present(block.columns[name], "None", "-"), name.removeprefix(FEATURE_PREFIX)
        try:
            if name in _SPELLINGS:
                parsed, wanted = _choices(cells, _SPELLINGS[name]), f"one of {', '.join(_SPELLINGS[name])}"
            elif name == "time":
                (parsed, self.date_order), wanted = times(cells, self.date_order), "a date such as 2024-01-31 14:05"
            else:
                decimal = self.decimals.get(name, self.layout.decimal)
                (parsed, self.decimals[name]), wanted = values.numbers(cells, decimal), "a number"
        except values.AmbiguousError as error:
            row, value = block.cells.rows[error.place], cells[error.place].as_py()
            raise UserError(f"{self.source}, row {row}: the {title} {value!r} {error}.") from error
        unread = mask_of(cells.is_valid()) & mask_of(parsed.is_null())
        block.reject_values(unread, title, cells, f"is not {wanted}")
        return parsed


def _with_line_feeds(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"\r\n?", "\n") if matching(texts, r"\r").any() else texts


def _choices(cells: pa.Array, spellings: dict[str, str]) -> pa.Array:
    meanings = {other: name for name, others in spellings.items() for other in (name, *others.split())}
    keys = pc.replace_substring_regex(values.labels(cells), "[ -]", "_")
    return pa.array(meanings.values(), STRING).take(pc.index_in(keys, pa.array(meanings.keys(), STRING)))
