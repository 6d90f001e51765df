import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.importing.layout import Layout
from rumorray.data.importing.rows import Rows
from rumorray.data.importing.spill import Spill
from rumorray.data.importing.threads import Threads

NAMES = st.integers(0, 25).map(str)
ROWS = st.lists(st.tuples(NAMES, st.none() | NAMES, st.sampled_from(["words", "words", None])), max_size=30)


def pieces_of(rows, batch_rows, piece_rows):
    """With rows numbered from 1, and the rejected ones."""
    frame, rejects = pd.DataFrame(rows, columns=["id", "parent_id", "text"], dtype=object), []
    (table,) = Rows(frame, Layout(needs=("id",)), rejects.extend)
    with tempfile.TemporaryDirectory() as scratch:
        batches = (table.slice(start, batch_rows) for start in range(0, len(rows), batch_rows))
        pieces = [piece.to_pylist() for piece in Threads(batches, Path(scratch), rejects.extend).pieces(piece_rows)]
    return pieces, [reject.row for reject in rejects]


def plain_threads(rows):
    """The rows of each thread by its root, found by walking up from each post. An orphan's thread needs some text."""
    rows, first, threads = (
        [None, *((name, None if parent == name else parent, text) for name, parent, text in rows)],
        {},
        {},
    )
    for row in range(1, len(rows)):
        first.setdefault(rows[row][0], row)
    for row in first.values():
        path = [row]
        while len(path) <= len(rows) and rows[path[-1]][1] in first:
            path.append(first[rows[path[-1]][1]])
        if len(path) <= len(rows):
            threads.setdefault(path[-1], set()).add(row)
    return {
        root: threads[root]
        for root in sorted(threads)
        if not rows[root][1] or any(rows[row][2] for row in threads[root])
    }


@given(ROWS, st.integers(1, 12), st.integers(2, 12))
def test_every_row_is_in_its_whole_thread_or_rejected(rows, batch_rows, piece_rows):
    (pieces, rejected), expected = pieces_of(rows, batch_rows, piece_rows), plain_threads(rows)
    roots = [[post["row"] for post in piece if post["kind"] == "source"] for piece in pieces]
    assert [root for some in roots for root in some] == list(expected)
    for piece, some in zip(pieces, roots, strict=True):
        assert [post["row"] for post in piece] == [
            row for root in some for row in [root, *sorted(expected[root] - {root})]
        ]
        assert len(piece) <= piece_rows or len(some) == 1
    assert sorted(rejected) == sorted(set(range(1, len(rows) + 1)).difference(*expected.values()))
    orphans = [post["row"] for piece in pieces for post in piece if post["orphan"]]
    assert orphans == [root for root in expected if rows[root - 1][1] not in (None, rows[root - 1][0])]


def test_a_long_chain_written_backwards_is_one_thread():
    [piece], _ = pieces_of([(str(n), str(n - 1) if n else None, "words") for n in reversed(range(3000))], 1000, 200)
    assert [post["kind"] for post in piece] == ["source", *["reply"] * 2999]


def test_a_float_finds_its_parent_in_another_piece_unless_two_ids_fit():
    ids = [1765012345678901234 + 7654321 * number for number in range(40)]
    rows = [(str(each), None, "words") for each in [*ids, ids[0] + 1]]
    pieces, rejected = pieces_of(
        rows + [(f"r{each}", repr(float(each)), "reply") for each in [*ids, 1234567890123456789]], 9, 5
    )
    posts = [post for piece in pieces for post in piece]
    assert {post["id"]: post["parent_id"] for post in posts if post["parent_id"]} == {
        f"r{each}": str(each) for each in ids[1:]
    }
    assert (rejected, [post["row"] for post in posts if post["orphan"]]) == ([42], [82])


def test_pieces_stay_small_however_the_keys_crowd(tmp_path):
    keys = np.random.default_rng(0).permutation(np.append(np.arange(5000), 2**61))
    spill = Spill(tmp_path)
    spill.add(pa.table({"key": keys}))
    pieces = [np.sort(piece["key"].to_numpy()) for piece in spill.pieces(300)]
    assert max(map(len, pieces)) <= 300
    np.testing.assert_array_equal(np.concatenate(pieces), np.sort(keys))
    assert not list(tmp_path.iterdir())
