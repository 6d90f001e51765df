"""From a user's table to posts, a block of rows at a time. Every command that takes a table reads it here."""

import zlib
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import Decimal
from rumorray.data.arrays import Mask
from rumorray.data.importing import values
from rumorray.data.importing.cells import Cells, Reject, mask_of, matching, without
from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.formats import Source, read_cells, source_name
from rumorray.data.importing.layout import (
    EMBEDDED,
    ENRICHED,
    EXPORT_COLUMN,
    GUESS,
    QUEUE_COLUMN,
    VERDICT,
    Layout,
    find_column,
    is_predicted,
    is_queue,
    list_columns,
    name_key,
)
from rumorray.data.importing.times import times
from rumorray.data.schema import FEATURE_PREFIX, POSTS, REPLY, REPOST, SOURCE, STRING, posts_table
from rumorray.errors import UserError

MOST_TEXT_CHARACTERS = 1_000_000
WRITTEN_ID = "written_id"  # as the table has it, which `id` is unless it was rounded
KEPT_PREFIX = "kept."
MADE_ID = r"^post-\d+-[0-9a-f]{8}$"  # of a row that has none
NO_TEXT = "has no text"
ROUNDED_PARENT = "has a parent_id that a spreadsheet or a float has rounded; save the id columns as text"

_SHOWN_CHARACTERS, _SHOWN_ROUNDED = 1_000, 5
_NEVER_FEATURES = ("id", "parent_id", "post_id", "time", "label", "split")
_SPELLINGS = {
    "kind": {SOURCE: "post tweet original quote", REPLY: "comment response", REPOST: "retweet share"},
    "split": {"train": "training", "dev": "development val valid validation", "dev_test": "devtest", "test": "testing"},
}

OnRejects = Callable[[list[Reject]], None]


class Rows:
    """Gives tables in the POSTS layout, followed by the layout's features, `row`, `file`, WRITTEN_ID, EMBEDDED
    and each `kept.NAME`. There is at least one, and any may be empty.

    Every post has an id and a kind, and all but sources have a parent_id. An id may repeat, and a parent be absent.
    A bad row goes to `on_rejects`; a missing column or an ambiguous date raises UserError.
    """

    def __init__(self, source: Source, layout: Layout, on_rejects: OnRejects) -> None:
        self.name, self.layout, self._on_rejects = source_name(source), layout, on_rejects
        self.found = set(self.layout.given)  # our columns and `feature.NAME`s that the table has, so far
        self.unused: dict[str, None] = {}  # its other columns
        self.rounded: list[str] = []  # the first few ids that a spreadsheet has rounded
        self._blocks = read_cells(source, layout)
        first = next(self._blocks)
        self._seen, self.header, self.metric = deque([first]), first.header, first.metric
        if (first.header or not first.rejects) and not layout.is_header(first.header):  # later objects may lack a key
            raise layout.missing_header(first.header, self.name)
        self._require(layout.keep)
        self._exported = find_column(EXPORT_COLUMN, first.header, self.name) is not None
        self.is_queue, self._date_order = is_queue(first.header), layout.date_order
        self._escaped = self._exported or (is_predicted(first.header) and "label" in map(name_key, first.header))
        self._decimals: dict[str, Decimal | None] = {}
        self._count, self._uses = 0, Counter[str]()
        self._faults: dict[int, str] = {}  # by place in the current block

    def __iter__(self) -> Iterator[pa.Table]:
        while self._seen:
            yield self._posts(self._seen.popleft())
        yield from map(self._posts, self._blocks)

    def _ahead(self) -> Iterator[Cells]:
        yield from list(self._seen)
        for cells in self._blocks:
            self._seen.append(cells)
            yield cells

    def survey(self, optional: Container[str] = ()) -> ExportNote | None:
        """Look ahead for an export's or a queue's note and features, and for the type of each feature that has none.

        A feed may lack what a saved layout names, but here the user has just named it, so it must be `optional`.
        """
        self._require(theirs for ours, theirs in self.layout.columns.items() if theirs and ours not in optional)
        note, features = None, dict(self.layout.features)
        if self._exported or self.is_queue:
            note = ExportNote.find(self._ahead(), self.name, QUEUE_COLUMN if self.is_queue else EXPORT_COLUMN)
            names = [name.removeprefix(FEATURE_PREFIX) for name in self.header if name.startswith(FEATURE_PREFIX)]
            asked = set(map(name_key, features))
            features = {name: note.features.get(name) for name in names if name_key(name) not in asked} | features
        self.layout = replace(self.layout, features=features)
        places = self._places(self.header)
        self._require(name for name in features if places[FEATURE_PREFIX + name] is None)
        for name, ours in product(features, _NEVER_FEATURES):
            if places[ours] == places[FEATURE_PREFIX + name]:
                raise UserError(f"The column '{name}' cannot be a feature: as the {ours}, it gives labels away.")
        ahead = self._ahead()
        while not all(features.values()) and (cells := next(ahead, None)):
            for name, kind in features.items():
                if (place := self.layout.find(FEATURE_PREFIX + name, cells.header, self.name)) is not None:
                    features[name] = kind or values.feature_type(cells.columns[place])
        self.layout = replace(self.layout, features={name: kind or "number" for name, kind in features.items()})
        return note

    def check_labels_are_true(self) -> None:
        """What `predict` wrote has the model's own `label`, and a person's verdicts would stand in another column."""
        place, named = self.layout.find("label", self.header, self.name), self.layout.columns.get("label", "")
        is_label = place is not None and name_key(self.header[place]) == "label"
        if self.is_queue and name_key(named) == GUESS:
            raise UserError(
                f"In {self.name}, `{GUESS}` is the model's own label. Fill in `{VERDICT}`, which needs no --column."
            )
        if is_predicted(self.header) and is_label and name_key(named) != "label":
            raise UserError(
                f"{self.name} has a model's scores beside `label`, which may be a model's own prediction. Say which "
                "column holds the true labels, with --column label=NAME (or label=label if you corrected that one)."
            )

    def _require(self, names: Iterable[str]) -> None:
        for name in names:
            if find_column(name, self.header, self.name) is None:
                raise UserError(f"{self.name} has no column '{name}'. It has: {list_columns(self.header)}.")

    def _places(self, header: Sequence[str]) -> dict[str, int | None]:
        names = [*POSTS.names, *(FEATURE_PREFIX + name for name in self.layout.features)]
        places = {name: self.layout.find(name, header, self.name) for name in names}
        places |= {name: find_column(name, header, self.name) for name in (EXPORT_COLUMN, EMBEDDED)}
        self.found |= {name for name in names if places[name] is not None}
        self.unused |= {name: None for at, name in enumerate(header) if at not in places.values() and name.strip()}
        kept = (*self.layout.keep, *self.layout.keep_if_found)
        return places | {KEPT_PREFIX + name: find_column(name, header, self.name) for name in kept}

    def _posts(self, cells: Cells) -> pa.Table:
        self._faults, places, columns = {}, self._places(cells.header), {}
        for name, place in places.items():
            column = pa.nulls(len(cells.rows), STRING) if place is None else cells.columns[place]
            if place is not None and self._escaped and cells.spreadsheet:
                column = values.unescape_formulas(column)
            if name in self.layout.given:
                column = pa.repeat(pa.scalar(self.layout.given[name], STRING), len(column))
            is_read = name in self.found or name.startswith(FEATURE_PREFIX)
            columns[name] = self._read(name, column, cells) if is_read else column
        del columns[EXPORT_COLUMN]
        columns |= {"row": pa.array(cells.rows), EMBEDDED: columns[EMBEDDED].is_valid()}
        columns["file"] = pa.DictionaryArray.from_arrays(np.zeros(len(cells.rows), np.int16), [self.name])
        self._settle_ids(columns)
        ids, kinds = columns[WRITTEN_ID], columns["kind"]
        parents = columns["parent_id"] if self._exported else values.without_reddit_prefix(columns["parent_id"], ids)
        # Some tables name a source as its own parent.
        is_source = mask_of(parents.is_null()) | mask_of(pc.equal(parents, ids)) | mask_of(pc.equal(kinds, SOURCE))
        columns["kind"] = pc.if_else(is_source, SOURCE, kinds.fill_null(REPLY))
        columns["parent_id"] = without(parents, is_source)
        is_whole_dataset = self._exported and set(ENRICHED).isdisjoint(cells.header)
        if "text" in self.layout.needs and not is_whole_dataset:
            self._reject(is_source & mask_of(pc.and_(columns["text"].is_null(), columns["bag"].is_null())), NO_TEXT)
        self._report(cells)
        posts = posts_table(columns)
        return posts.take(np.delete(np.arange(len(posts)), list(self._faults))) if self._faults else posts

    def _read(self, name: str, column: pa.Array, cells: Cells) -> pa.Array:
        feature = self.layout.features.get(name.removeprefix(FEATURE_PREFIX)) if name not in POSTS.names else None
        if name in ("text", "bag"):
            too_long = mask_of(pc.greater(pc.utf8_length(column), MOST_TEXT_CHARACTERS))
            self._reject(too_long, f"has more text than the limit of {MOST_TEXT_CHARACTERS:,} characters")
            return column if self._exported else values.texts(column)
        if name == "label":
            return values.labels(column)
        if feature == "category":
            return values.categories(column)
        if name == "time" or feature == "number" or name in _SPELLINGS:
            return self._parse(name, values.present(column, "None", "-"), cells)
        column = values.trimmed(column) if name == "id" else values.present(column, "None", "[deleted]")
        return pc.utf8_lower(column) if name == "lang" else values.whole(values.composed(column))

    def _parse(self, name: str, column: pa.Array, cells: Cells) -> pa.Array:
        """The table's way with dates and numbers holds from block to block."""
        title = name.removeprefix(FEATURE_PREFIX)
        try:
            if name in _SPELLINGS:
                parsed, wanted = values.choices(column, _SPELLINGS[name]), f"one of {', '.join(_SPELLINGS[name])}"
            elif name == "time":
                parsed, self._date_order = times(column, self._date_order)
                wanted = "a date such as 2024-01-31 14:05, with any time zone as an offset such as -05:00"
            else:
                decimal = self._decimals.get(name, self.layout.decimal)
                (parsed, self._decimals[name]), wanted = values.numbers(column, decimal), "a number"
        except values.AmbiguousError as error:
            row, value = cells.rows[error.place], column[error.place].as_py()
            raise UserError(f"{self.name}, row {row}: the {title} {value!r} {error}.") from error
        for place in np.flatnonzero(mask_of(column.is_valid()) & mask_of(parsed.is_null())).tolist():
            self._faults.setdefault(place, f"has the {title} {column[place].as_py()[:60]!r}, which is not {wanted}")
        return parsed

    def _settle_ids(self, columns: dict[str, pa.Array]) -> None:
        """Make up those that are missing, and keep rounded ones from joining posts that have nothing in common."""
        rounded = {name: values.are_rounded(columns[name]) for name in ("id", "post_id", "publisher", "parent_id")}
        # A float may still fit one id, which only the whole table tells.
        self._reject(rounded.pop("parent_id") & ~matching(columns["parent_id"], values.FLOAT_ID), ROUNDED_PARENT)
        for name, where in rounded.items():
            for place in np.flatnonzero(where)[: _SHOWN_ROUNDED - len(self.rounded)]:
                self.rounded.append(f"{name} {columns[name][place]} in row {columns['row'][place]}")
        if self._exported:  # CheckThat!'s own files have a few such as 1.37E+18, which cannot be looked up as they are
            rounded["post_id"] &= matching(columns["post_id"], r"^\d+$")
        elif "post_id" not in self.found:
            columns["post_id"], rounded["post_id"] = values.tweet_ids(columns["id"], columns["time"]), rounded["id"]
        for name in ("post_id", "publisher"):
            columns[name] = without(columns[name], rounded[name])
        missing = mask_of(columns["id"].is_null())
        ordinals, self._count = self._count + 1 + np.flatnonzero(missing), self._count + len(missing)
        # The checksum keeps two tables' ids apart, where equal ids would pass for the same post.
        texts = columns["text"].filter(missing).fill_null("").cast(pa.large_binary()).to_pylist()
        made = [f"post-{at}-{zlib.crc32(text):08x}" for at, text in zip(ordinals.tolist(), texts, strict=True)]
        columns[WRITTEN_ID] = ids = values.replaced(columns["id"], missing, made)
        shared = [self._apart(each) for each in ids.filter(rounded["id"]).to_pylist()]
        columns["id"] = values.replaced(ids, rounded["id"], shared)

    def _apart(self, rounded: str) -> str:
        self._uses[rounded] += 1
        return rounded if self._uses[rounded] == 1 else f"{rounded}#{self._uses[rounded]}"

    def _reject(self, rows: Mask, reason: str) -> None:
        self._faults = dict.fromkeys(np.flatnonzero(rows).tolist(), reason) | self._faults

    def _report(self, cells: Cells) -> None:
        places = np.array(list(self._faults), dtype=np.int64)
        contents = zip(places, *(each.take(places).fill_null("").to_pylist() for each in cells.columns), strict=True)
        found = [(int(cells.rows[place]), self._faults[place], ",".join(content)) for place, *content in contents]
        rejects = sorted([*found, *(reject[:3] for reject in cells.rejects)])
        self._on_rejects([Reject(row, why, text[:_SHOWN_CHARACTERS], self.name) for row, why, text in rejects])
