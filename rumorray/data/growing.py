"""Keeping a drawn split as a dataset grows. Drawn anew, it would move most test threads into training."""

import hashlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.schema import SOURCE, STRING, with_columns
from rumorray.data.splits import DEV_SHARE, Fold

PARTS = pa.array(["train", "dev", "test"], STRING)
TEST = 2
_BOUNDS = np.cumsum([(1 - DEV_SHARE) * 3 / 4, DEV_SHARE])


def digests(texts: pa.Array) -> Ints:
    """A number for each text, the same on any machine."""
    each = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts.to_pylist())
    return np.frombuffer(b"".join(each), "<u8")


def parts_in(fold: Fold, corpus: Corpus) -> pa.Array:
    """Each thread's part in the fold, or null."""
    ids, found = corpus.source_column("id"), np.full(len(corpus), -1)
    for number, part in enumerate((fold.train, fold.dev, *fold.tests.values())):
        found[positions_in(ids, part.source_column("id")) >= 0] = min(number, TEST)
    return PARTS.take(pa.array(found, mask=found < 0))


def with_parts(corpus: Corpus, known: pa.Array, *, by_event: bool = True) -> Corpus:
    """With the known parts in `split`. Any other labelled thread joins its event or text, or draws a part by it."""
    names = ("event", "text", "id") if by_event else ("id",)
    keys = pc.coalesce(*(corpus.source_column(name) for name in names))
    of_key = known.drop_null().take(pc.index_in(keys, keys.filter(known.is_valid())))
    drawn = PARTS.take(np.searchsorted(_BOUNDS, digests(keys) / 2.0**64))
    parts = pc.coalesce(known, pc.if_else(corpus.source_column("label").is_valid(), pc.coalesce(of_key, drawn), None))
    return with_thread_column(corpus, "split", parts)


def with_thread_column(corpus: Corpus, name: str, of_threads: pa.Array) -> Corpus:
    """With a value for each thread, on its source."""
    column = of_threads.take(pa.array(corpus.thread_of, mask=~corpus.is_kind(SOURCE)))
    return replace(corpus, posts=with_columns(corpus.posts, **{name: column}))
