import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.schema import posts_table
from rumorray.detector.piles import KeyedPile
from rumorray.detector.threads import Threads

NAMES = st.integers(0, 25).map(str)
ROWS = st.lists(st.tuples(NAMES, st.none() | NAMES, st.sampled_from(["words", "words", None])), max_size=30)


def table_of(rows, first=0):
    ids, parents, texts = zip(*rows, strict=True)
    kinds = ["reply" if parent else "source" for parent in parents]
    posts = posts_table({"id": ids, "parent_id": parents, "kind": kinds, "text": texts})
    return posts.append_column("row", pa.array(range(first, first + len(rows))))


def plain_threads(rows):
    """The rows of each thread that has text, by its root, found by walking up from each post."""
    first = {}
    for row, (name, _, _) in enumerate(rows):
        first.setdefault(name, row)
    threads = {}
    for row in first.values():
        path = [row]
        while len(path) <= len(rows) and rows[path[-1]][1] in first:
            path.append(first[rows[path[-1]][1]])
        if len(path) <= len(rows):
            threads.setdefault(path[-1], set()).add(row)
    return {root: threads[root] for root in sorted(threads) if any(rows[row][2] for row in threads[root])}


@given(ROWS, st.integers(1, 12), st.integers(2, 12))
def test_every_row_is_in_its_whole_thread_or_rejected(rows, batch_rows, piece_rows):
    batches = (table_of(rows[start : start + batch_rows], start) for start in range(0, len(rows), batch_rows))
    rejected, expected = [], plain_threads(rows)
    with tempfile.TemporaryDirectory() as scratch:
        threads = Threads(
            batches, Path(scratch), lambda posts, _: rejected.extend(posts["row"].to_pylist()), piece_rows
        )
        pieces = [piece.to_pylist() for piece in threads.pieces()]
    roots = [[post["row"] for post in piece if post["kind"] == "source"] for piece in pieces]
    assert [root for some in roots for root in some] == list(expected)
    for piece, some in zip(pieces, roots, strict=True):
        assert sorted(post["row"] for post in piece) == sorted(row for root in some for row in expected[root])
        assert len(piece) <= piece_rows or len(some) == 1
    assert sorted(rejected) == sorted(set(range(len(rows))).difference(*expected.values()))
    assert threads.orphans == sum(rows[root][1] is not None for root in expected)


def test_a_long_chain_written_backwards_is_one_thread(tmp_path):
    rows = [(str(n), str(n - 1) if n else None, "words") for n in reversed(range(3000))]
    [piece] = Threads([table_of(rows)], tmp_path, lambda posts, reason: None, piece_rows=200).pieces()
    assert len(piece) == 3000
    assert piece["kind"].to_pylist().count("source") == 1


def test_pieces_stay_small_however_the_keys_crowd(tmp_path):
    keys = np.random.default_rng(0).permutation(np.append(np.arange(5000), 2**61))
    pile = KeyedPile(tmp_path)
    pile.add(pa.table({"key": keys}))
    pieces = [np.sort(piece["key"].to_numpy()) for piece in pile.pieces(300)]
    assert max(map(len, pieces)) <= 300
    np.testing.assert_array_equal(np.concatenate(pieces), np.sort(keys))
    assert not list(tmp_path.iterdir())
