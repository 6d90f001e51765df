"""Numbers that a pretrained model gives for a text, computed once for all the fits and workers that ask."""

import hashlib
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Floats
from rumorray.data.cache import Cache
from rumorray.data.schema import STRING
from rumorray.progress import Estimate, progress

ROWS = pa.schema({"vector": pa.large_binary()})  # float32
_TEXTS_AT_ONCE = 512  # and so the most that an interruption loses


def cached_rows(cache: Cache, texts: list[str], compute: Callable[[list[str]], Floats], doing: str) -> Floats:
    """A row for each of one or more texts. Those that the cache lacks are computed and added to it."""
    keys = pa.array(map(digest, texts), STRING)
    rows = cache.lookup(keys)["vector"].to_pylist()
    missing = [place for place, row in enumerate(rows) if row is None]
    estimate = Estimate(f"{doing} {len(missing):,} posts")
    with progress(f"{doing} posts", len(missing)) as advance:
        for chunk in _chunks(len(missing)):
            places = missing[chunk]
            computed = [row.tobytes() for row in compute([texts[place] for place in places])]
            advance(len(places))
            estimate.reached(chunk.stop / len(missing))
            cache.add(pa.table({"key": keys.take(places), "vector": computed}))
            for place, row in zip(places, computed, strict=True):
                rows[place] = row
    return np.frombuffer(b"".join(rows), np.float32).reshape(len(texts), -1)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _chunks(count: int) -> Iterator[slice]:
    """The first are small, so that the pace is soon known."""
    ends = [0, *(end for end in (32, 128, *range(_TEXTS_AT_ONCE, count, _TEXTS_AT_ONCE)) if end < count), count]
    return (slice(*each) for each in pairwise(ends) if count)
