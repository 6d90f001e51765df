"""Gathering a feed into whole threads on disk, wherever in it their replies stand.

Memory holds one piece of the feed at a time, or one thread if that is larger.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, positions_in
from rumorray.data.importing.cells import MOST_POSTS_IN_THREAD, mask_of
from rumorray.data.schema import SOURCE, STRING
from rumorray.detector.piles import KeyedPile, Pile, coalesced
from rumorray.errors import UserError

PIECE_ROWS = 16_384

# Hears of posts that cannot be scored, and why.
Reject = Callable[[pa.Table, str], None]

_NO_PARENT, _REPEATED = -1, -2


class Threads:
    """A feed's posts. They may have further columns, which stay with them."""

    def __init__(self, feed: Iterable[pa.Table], scratch: Path, reject: Reject, piece_rows: int = PIECE_ROWS) -> None:
        self.scratch, self.reject, self.piece_rows = scratch, reject, piece_rows
        self.orphans = 0  # replies that are scored as posts, so far
        self._posts, self._names = Pile(scratch), KeyedPile(scratch)
        for posts in feed:
            self._names.add(_names(posts, self._posts.rows))
            self._posts.add(posts)

    @property
    def rows(self) -> int:
        return self._posts.rows

    def pieces(self, least: int = 1) -> Iterator[pa.Table]:
        """Whole threads, in at least that many pieces if their sizes allow. Sources come in the order of the feed."""
        if self.rows:
            parents = self._find_parents()
            by_root = self._pile_by_root(parents, self._find_roots(parents))
            pieces = by_root.pieces(min(self.piece_rows, math.ceil(self.rows / least)))
            yield from filter(len, map(self._threads_with_text, pieces))

    def _on_disk(self, name: str) -> Ints:
        """A number for each row."""
        return np.memmap(self.scratch / name, np.int64, "w+", shape=self.rows)

    def _chunks(self) -> Iterator[Ints]:
        return (np.arange(row, min(row + self.piece_rows, self.rows)) for row in range(0, self.rows, self.piece_rows))

    def _find_parents(self) -> Ints:
        parents = self._on_disk("parents")
        parents[:] = _NO_PARENT
        repeated = Pile(self.scratch)
        for names in self._names.pieces(self.piece_rows):
            owners, replies = names.filter(names["own"]), names.filter(pc.invert(names["own"]))
            ids, rows = owners["name"].combine_chunks(), owners["row"].to_numpy()
            parents[replies["row"].to_numpy()] = np.append(rows, _NO_PARENT)[positions_in(replies["name"], ids)]
            repeated.add(pa.table({"row": rows[positions_in(ids, ids) != np.arange(len(ids))]}))
        for table in repeated:
            parents[table["row"].to_numpy()] = _REPEATED
        return parents

    def _find_roots(self, parents: Ints) -> Ints:
        """Pointer jumping, in place. A row in or below a cycle ends on one that has a parent."""
        roots = self._on_disk("roots")
        for rows in self._chunks():
            roots[rows] = np.where(parents[rows] < 0, rows, parents[rows])
        for _ in range(self.rows.bit_length()):
            moved = False
            for rows in self._chunks():
                further = roots[roots[rows]]
                moved |= not np.array_equal(further, roots[rows])
                roots[rows] = further
            if not moved:
                break
        return roots

    def _pile_by_root(self, parents: Ints, roots: Ints) -> KeyedPile:
        by_root, start = KeyedPile(self.scratch), 0
        for posts in coalesced(iter(self._posts), self.piece_rows):
            rows = np.arange(start, start + len(posts))
            start += len(posts)
            repeated, circular = parents[rows] == _REPEATED, parents[roots[rows]] >= 0
            self.reject(posts.filter(repeated), "has the id of an earlier row")
            self.reject(posts.filter(circular), "has a chain of parents that runs in a circle")
            placed = posts.append_column("key", pa.array(roots[rows]))
            by_root.add(placed.append_column("is_root", pa.array(roots[rows] == rows)).filter(~(repeated | circular)))
        return by_root

    def _threads_with_text(self, piece: pa.Table) -> pa.Table:
        roots = piece["key"].to_numpy()
        if len(roots) > MOST_POSTS_IN_THREAD:  # so large a piece is one thread
            raise UserError(f"A thread has {len(roots):,} posts, over the limit of {MOST_POSTS_IN_THREAD:,}.")
        readable = np.isin(roots, roots[mask_of(pc.coalesce(piece["text"], piece["bag"]).is_valid())])
        self.reject(piece.filter(~readable), "has no text, nor has any post of its thread")
        order = np.flatnonzero(readable)
        piece = piece.take(order[np.argsort(roots[order], kind="stable")])
        is_root = piece["is_root"]
        self.orphans += int((mask_of(is_root) & mask_of(pc.not_equal(piece["kind"], SOURCE))).sum())
        for name, at_root in (("kind", SOURCE), ("parent_id", None)):
            column = pc.if_else(is_root, pa.scalar(at_root, STRING), piece[name])
            piece = piece.set_column(piece.column_names.index(name), name, column)
        return piece.drop_columns(["key", "is_root"])


def _names(posts: pa.Table, first_row: int) -> pa.Table:
    """Each post's own id and each reply's parent id, keyed so that equal ones meet."""
    rows = first_row + np.arange(len(posts))
    answering = mask_of(posts["parent_id"].is_valid())
    names = pa.chunked_array([*posts["id"].chunks, *posts["parent_id"].filter(answering).chunks], STRING)
    hashes = pd.util.hash_array(names.to_numpy(), categorize=False)
    return pa.table(
        {
            "key": (hashes >> 2).astype(np.int64),
            "name": names,
            "row": np.concatenate([rows, rows[answering]]),
            "own": np.arange(len(names)) < len(rows),
        }
    )
