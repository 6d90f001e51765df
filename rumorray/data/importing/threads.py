"""From the rows of a whole table to sound threads: unique ids, and a source above every reply."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, Mask, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.importing.cells import Reject, mask_of, without
from rumorray.data.schema import POSTS, SOURCE, STRING, with_columns
from rumorray.data.trees import nearest_marked
from rumorray.wording import counted, some

REPEAT = "repeats an earlier row"
NO_SOURCE = "leads to no source post: its parent has no text, or replies form a cycle"
_OF_THREADS = ("label", "event", "split", "collection")


@dataclass(eq=False)
class Rows:
    """Posts with their row numbers, and a record of what was done to them."""

    posts: pa.Table
    numbers: Ints
    rejects: list[Reject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def column(self, name: str) -> pa.Array:
        return Corpus(self.posts, ()).column(name)

    def separate(self, rounded: set[str]) -> None:
        """Posts that share a rounded id are different posts."""
        if not rounded:
            return
        ids, uses = self.column("id"), Counter[str]()
        shared = positions_in(ids, pa.array(rounded, STRING)) >= 0
        renamed = []
        for each in ids.filter(shared).to_pylist():
            uses[each] += 1
            renamed.append(each if uses[each] == 1 else f"{each}#{uses[each]}")
        self.posts = with_columns(self.posts, id=pc.replace_with_mask(ids, shared, pa.array(renamed, STRING)))

    def drop_repeats(self) -> None:
        """Features may differ: a tweet fetched twice has gained likes."""
        ids = self.column("id")
        firsts = positions_in(ids, ids)
        repeated = firsts != np.arange(len(ids))
        later, earlier = np.flatnonzero(repeated), firsts[repeated]
        same = np.ones(len(later), dtype=bool)
        for name in POSTS.names:
            these, those = self.column(name).take(later), self.column(name).take(earlier)
            same &= mask_of(pc.coalesce(pc.equal(these, those), pc.and_(these.is_null(), those.is_null())))
        reasons = [
            REPEAT if alike else f"has the same id as row {row}, and other values; give each post its own id"
            for alike, row in zip(same.tolist(), self.numbers[earlier].tolist(), strict=True)
        ]
        self._drop(repeated, reasons)

    def unify(self, name: str) -> None:
        """Names that differ only in case take the first spelling. As two events, one story could leak into test."""
        spelt = self.column(name)
        spellings = spelt.drop_null().unique()
        keys = pc.utf8_lower(spellings)
        usual = spellings.take(positions_in(keys, keys))
        if others := spellings.filter(pc.not_equal(spellings, usual)).to_pylist():
            self.posts = with_columns(self.posts, **{name: usual.take(pc.index_in(spelt, spellings))})
            self.notes.append(f"Taken for the same {name} in another case: {some(others)}")

    def attach(self) -> None:
        """A reply whose parent is not in the table starts a thread, as it does in `predict`."""
        parents = positions_in(self.column("parent_id"), self.column("id"))
        is_source = mask_of(pc.equal(self.column("kind"), SOURCE))
        worded = mask_of(pc.coalesce(self.column("text"), self.column("bag")).is_valid())
        orphans = ~is_source & (parents < 0) & worded
        self._note(orphans, "whose parent is not in the table, kept as source posts")
        is_source |= orphans
        labelled = mask_of(self.column("label").is_valid())
        self._note(labelled & ~is_source, "whose label is not used, since a thread has its source's")
        self.posts = with_columns(
            self.posts,
            kind=pc.if_else(is_source, SOURCE, self.column("kind")),
            parent_id=without(self.column("parent_id"), orphans),
            **{name: without(self.column(name), ~is_source) for name in _OF_THREADS},
        )
        stray = nearest_marked(parents, is_source) < 0
        self._drop(stray, [NO_SOURCE] * stray.sum())

    def _note(self, replies: Mask, what: str) -> None:
        if rows := [f"row {row}" for row in self.numbers[replies].tolist()]:
            self.notes.append(f"{counted(len(rows), 'reply', 'replies')} {what} ({some(rows)})")

    def _drop(self, dropped: Mask, reasons: list[str]) -> None:
        if reasons:
            ids = self.column("id").filter(dropped).to_pylist()
            self.rejects += map(Reject, self.numbers[dropped].tolist(), reasons, ids)
            self.posts, self.numbers = self.posts.filter(~dropped), self.numbers[~dropped]
