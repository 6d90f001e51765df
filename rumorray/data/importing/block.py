"""One block of cells on its way to being posts: its faults, its ids, and which rows are replies."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, Mask
from rumorray.data.importing.cells import Cells, Reject, mask_of, matching, without
from rumorray.data.importing.values import are_rounded
from rumorray.data.schema import REPLY, SOURCE, STRING

_ID_COLUMNS = ("id", "parent_id", "post_id", "publisher")
_TWEET_ID = r"^[1-9]\d{14,18}$"
_SHOWN_CHARACTERS = 1_000


@dataclass
class Block:
    cells: Cells
    columns: dict[str, pa.Array]  # by our names
    faults: dict[int, str] = field(default_factory=dict)  # by place in the block

    def has(self, name: str) -> Mask:
        return mask_of(self.columns[name].is_valid())

    def reject(self, rows: Mask, reason: str) -> None:
        self.faults = dict.fromkeys(np.flatnonzero(rows).tolist(), reason) | self.faults

    def reject_values(self, rows: Mask, title: str, values: pa.Array, fault: str) -> None:
        for place, value in zip(np.flatnonzero(rows).tolist(), values.filter(rows).to_pylist(), strict=True):
            self.faults.setdefault(place, f"has the {title} {value[:60]!r}, which {fault}")

    def rejects(self, skipped: Mask) -> list[Reject]:
        places = np.array([place for place in self.faults if not skipped[place]], dtype=np.int64)
        contents = zip(*(column.take(places).to_pylist() for column in self.cells.columns), strict=True)
        found = [
            Reject(int(self.cells.rows[place]), self.faults[place], ",".join(cell or "" for cell in content))
            for place, content in zip(places.tolist(), contents, strict=True)
        ]
        return sorted(
            reject._replace(content=reject.content[:_SHOWN_CHARACTERS].encode(errors="replace").decode().rstrip())
            for reject in self.cells.rejects + found
        )

    def take_tweet_ids(self) -> None:
        """An id of the form that X uses is also the post's id there."""
        ids = self.columns["id"]
        self.columns["post_id"] = without(ids, ~matching(ids, _TWEET_ID) | are_rounded(ids))

    def disarm_rounded_ids(self, *, exported: bool) -> list[tuple[int, str, str]]:
        """Keep them from joining posts that have nothing in common, and give their rows, columns and values."""
        columns = self.columns
        rounded = {name: are_rounded(columns[name]) for name in _ID_COLUMNS}
        named = [
            (row, name, value)
            for name, where in rounded.items()
            for row, value in zip(self.cells.rows[where].tolist(), columns[name].filter(where).to_pylist(), strict=True)
        ]
        fault = "a spreadsheet has rounded; save the id columns as text"
        self.reject_values(rounded["parent_id"], "parent_id", columns["parent_id"], fault)
        if exported:  # CheckThat!'s own files have a few such as 1.37E+18, which cannot be looked up as they are
            rounded["post_id"] &= matching(columns["post_id"], _TWEET_ID)
        for name in ("post_id", "publisher"):
            columns[name] = without(columns[name], rounded[name])
        return named

    def generate_ids(self, ordinals: Ints) -> None:
        """The checksum keeps two tables' ids apart, where equal ids would pass for the same post."""
        if (missing := ~self.has("id")).any():
            texts = self.columns["text"].filter(missing).fill_null("").cast(pa.large_binary()).to_pylist()
            numbered = zip(ordinals[missing].tolist(), texts, strict=True)
            ids = pa.array([f"post-{number}-{zlib.crc32(text):08x}" for number, text in numbered], STRING)
            self.columns["id"] = pc.replace_with_mask(self.columns["id"], missing, ids)

    def settle_kinds(self) -> Mask:
        """Which rows are sources. Some tables name a source as its own parent."""
        ids, parents, kinds = (self.columns[name] for name in ("id", "parent_id", "kind"))
        is_source = ~self.has("parent_id") | mask_of(pc.equal(parents, ids)) | mask_of(pc.equal(kinds, SOURCE))
        self.columns["kind"] = pc.if_else(is_source, SOURCE, kinds.fill_null(REPLY))
        self.columns["parent_id"] = without(parents, is_source)
        return is_source
