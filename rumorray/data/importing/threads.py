"""From rows in any order to whole threads, for import and `predict` alike.

The rows wait on disk. Memory holds one piece of them at a time, or one thread if that is larger.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, Mask, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.importing.cells import Reject, mask_of, matching, without
from rumorray.data.importing.layout import EMBEDDED
from rumorray.data.importing.rows import ROUNDED_PARENT, WRITTEN_ID, OnRejects
from rumorray.data.importing.spill import Spill
from rumorray.data.importing.values import FLOAT_ID
from rumorray.data.schema import POSTS, SOURCE, with_columns
from rumorray.errors import UserError

MOST_POSTS_IN_THREAD = 2_000_000
REPEAT = "repeats an earlier row"
CIRCLE = "has a chain of parents that runs in a circle"
NO_WORDS = "has no text, nor has any post of its thread"
WRITTEN_LINK = {"written_parent": "parent_id", "written_kind": "kind"}

_NO_PARENT, _UNCLEAR_PARENT = -1, -2
_FIRST, _LATER = 1, 2
_CHUNK = 2**16
_DIGITS_OF_FLOAT = r"^\d\D?\d{15}"


class Threads:
    """Takes what `Rows` gives. A post's place is its position among all of them."""

    def __init__(self, tables: Iterable[pa.Table], scratch: Path, on_rejects: OnRejects) -> None:
        self._scratch, self._on_rejects = scratch, on_rejects
        self._posts, self._names = Spill(scratch), Spill(scratch)
        self._firsts: dict[str, tuple[int, str, int]] = {}  # for each id that repeats: its row, file and content's hash
        for posts in tables:
            places = self._posts.rows + np.arange(len(posts))
            self._names.add(_names(posts, places))
            self._posts.add(posts.append_column("key", pa.array(places)))
        self.rows = self._posts.rows

    def pieces(self, most_rows: int, least: int = 1) -> Iterator[pa.Table]:
        """Whole threads in the order of a Corpus, in at least that many pieces if their sizes allow.

        A reply whose parent is absent becomes a source, and is marked in the column `orphan`.
        WRITTEN_LINK keeps each row's own `parent_id` and `kind`.
        """
        if self.rows:
            pieces = self._by_root(*self._links()).pieces(min(most_rows, math.ceil(self.rows / least)))
            yield from filter(len, map(self._threads, pieces))

    def _on_disk(self, name: str) -> Ints:
        """A number for each post."""
        return np.memmap(self._scratch / name, np.int64, "w+", shape=self.rows)

    def _links(self) -> tuple[Ints, Ints]:
        """The place of each post's parent; and for posts that share an id, which is the first."""
        parents, turns = self._on_disk("parents"), self._on_disk("turns")
        parents[:] = _NO_PARENT
        for names in self._names.pieces():
            owners, replies = names.filter(names["own"]).sort_by(EMBEDDED), names.filter(pc.invert(names["own"]))
            ids, places = owners["name"].combine_chunks(), owners["place"].to_numpy()
            found = _find(replies["name"].combine_chunks(), ids)
            parents[replies["place"].to_numpy()] = np.append(places, [_UNCLEAR_PARENT, _NO_PARENT])[found]
            firsts = places[positions_in(ids, ids)]
            turns[firsts[firsts != places]], turns[places[firsts != places]] = _FIRST, _LATER
        return parents, turns

    def _by_root(self, parents: Ints, turns: Ints) -> Spill:
        roots, chunks = self._on_disk("roots"), [slice(at, at + _CHUNK) for at in range(0, self.rows, _CHUNK)]
        for chunk in chunks:
            roots[chunk] = np.where(parents[chunk] < 0, np.arange(*chunk.indices(self.rows)), parents[chunk])
        # Pointer jumping, in place. A post in or below a cycle ends on one that has a parent.
        for _ in range(self.rows.bit_length()):
            for chunk in (chunks := [chunk for chunk in chunks if (parents[roots[chunk]] >= 0).any()]):
                roots[chunk] = roots[roots[chunk]]
        by_root = Spill(self._scratch)
        for posts in self._posts:
            places = posts["key"].to_numpy()
            self._reject_repeats(posts.filter((turns[places] > 0) & ~mask_of(posts[EMBEDDED])))
            repeated, circular = turns[places] == _LATER, parents[roots[places]] >= 0
            self._reject(posts, circular & ~repeated, CIRCLE)
            posts = with_columns(posts, key=roots[places], place=places, parent=parents[places])
            by_root.add(posts.filter(~(repeated | circular)) if (repeated | circular).any() else posts)
        return by_root

    def _threads(self, piece: pa.Table) -> pa.Table:
        roots, parents = (positions_in(piece[name], piece["place"]) for name in ("key", "parent"))
        if (sizes := np.bincount(roots)).max() > MOST_POSTS_IN_THREAD:
            largest, file = (piece[name][sizes.argmax()] for name in ("id", "file"))
            raise UserError(f"{file}: thread '{largest}' is over the limit of {MOST_POSTS_IN_THREAD:,} posts.")
        posts, is_root = Corpus(piece, ()), parents < 0
        orphans, unclear = is_root & ~posts.is_kind(SOURCE), piece["parent"].to_numpy() == _UNCLEAR_PARENT
        wordless = orphans & (np.bincount(roots[posts.has("text") | posts.has("bag")], minlength=len(piece)) == 0)
        self._reject(piece, unclear[roots], ROUNDED_PARENT)
        self._reject(piece, (wordless & ~unclear)[roots], NO_WORDS)
        order = np.lexsort((posts.times, ~is_root, piece["key"].to_numpy()))
        kinds, parent_ids = (
            pc.if_else(is_root, SOURCE, piece["kind"]),
            piece["id"].take(pa.array(parents, mask=is_root)),
        )
        written = {name: piece[ours] for name, ours in WRITTEN_LINK.items()}
        piece = with_columns(piece, kind=kinds, parent_id=parent_ids, orphan=orphans, **written)
        return piece.drop_columns(["key", "place", "parent"]).take(order[~(unclear | wordless)[roots[order]]])

    def _reject_repeats(self, sharing: pa.Table) -> None:
        """Features may differ: a tweet fetched twice has gained likes."""
        rejects = []
        for post in sharing.to_pylist():
            own = post["row"], post["file"], hash(tuple(post[name] for name in POSTS.names))
            row, file, content = first = self._firsts.setdefault(post["id"], own)
            if first is not own:
                place = f"row {row}" if file == post["file"] else f"row {row} of {file}"
                clash = f"has the same id as {place}, and other values; give each post its own id"
                rejects.append(_rejected(post, REPEAT if content == own[2] else clash))
        self._on_rejects(rejects)

    def _reject(self, posts: pa.Table, where: Mask, reason: str) -> None:
        self._on_rejects([_rejected(post, reason) for post in posts.take(np.flatnonzero(where)).to_pylist()])


def _rejected(post: dict[str, Any], reason: str) -> Reject:
    return Reject(post["row"], reason, f"{post[WRITTEN_ID]},{(post['text'] or '')[:100]}", post["file"])


def _names(posts: pa.Table, places: Ints) -> pa.Table:
    """Each post's id and each reply's parent id, keyed so that equal ones meet, and a float the ids that it fits."""
    answering = np.flatnonzero(mask_of(posts["parent_id"].is_valid()))
    names = pa.concat_arrays([posts["id"].combine_chunks(), posts["parent_id"].combine_chunks().take(answering)])
    numbers = _as_floats(names).to_numpy(zero_copy_only=False)
    hashes, words = pd.util.hash_array(numbers), np.isnan(numbers)
    hashes[words] = pd.util.hash_array(names.filter(words).to_numpy(zero_copy_only=False), categorize=False)
    rows, own = np.append(np.arange(len(posts)), answering), np.arange(len(names)) < len(posts)
    columns = {"name": names, "own": own, "place": places[rows], EMBEDDED: posts[EMBEDDED].take(rows)}
    return pa.table({"key": (hashes >> 2).astype(np.int64), **columns})


def _as_floats(names: pa.Array) -> pa.Array:
    digits = mask_of(pc.ascii_is_decimal(names))
    return without(names, ~digits & ~matching(without(names, digits), FLOAT_ID)).cast(pa.float64())


def _find(parents: pa.Array, ids: pa.Array) -> Ints:
    """Each parent's position among the ids. pandas saves a column with gaps as floats, each of which must fit one."""
    found = positions_in(parents, ids)
    if (floats := matching(parents, FLOAT_ID)).any():
        wanted, distinct = parents.filter(floats), ids.unique()
        numbers = _as_floats(distinct)
        first, last = (positions_in(_as_floats(wanted), each) for each in (numbers, numbers[::-1]))
        fitting = distinct.take(pa.array(first, mask=(first < 0) | (first != len(distinct) - 1 - last)))
        fits, is_absent = mask_of(pc.ascii_is_decimal(fitting)), (first < 0) & matching(wanted, _DIGITS_OF_FLOAT)
        found[floats] = np.select([fits, is_absent], [positions_in(fitting, ids), _NO_PARENT], _UNCLEAR_PARENT)
    return found
