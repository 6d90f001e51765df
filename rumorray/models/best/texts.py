"""The texts that the members read: each thread's source, or its replies."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, Ragged
from rumorray.data.corpus import Corpus
from rumorray.data.schema import REPLY

MOST_REPLIES = 256

# Hashtags and figures stay. A link's or an account's name would tell of the event, not of the claim.
_REWRITES = (
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&amp;", "&"),
    (r"(?i)(https?://|\bwww\.|\bpic\.twitter\.com/)\S+", "URL"),
    (r"(\B@\w+\s*)+", "@user "),
    (r"\s\s+|[\t\n\f\r]", " "),
)


@dataclass(frozen=True, eq=False)
class Texts:
    posts: pa.Array
    thread_of: Ints  # ascending
    threads: int

    @classmethod
    def of_sources(cls, corpus: Corpus) -> Self:
        return cls(_tidied(_written(corpus).take(corpus.starts)), np.arange(len(corpus)), len(corpus))

    @classmethod
    def of_replies(cls, corpus: Corpus) -> Self:
        """The earliest that have text. Reposts and lost replies leave no trace: they tell how a dataset was made."""
        written = _written(corpus)
        worded = pc.match_substring_regex(written, r"\S").to_numpy(zero_copy_only=False)
        rows = np.flatnonzero(corpus.is_kind(REPLY) & worded)
        earliest = Ragged.from_rows(rows, corpus.thread_of[rows], len(corpus)).head(MOST_REPLIES)
        return cls(_tidied(written.take(earliest.values)), earliest.row_of, len(corpus))

    @property
    def counts(self) -> Ints:
        """Of posts, for each thread."""
        return np.bincount(self.thread_of, minlength=self.threads)

    def of_threads(self, threads: Ints) -> "Texts":
        chosen = Ragged.from_rows(np.arange(len(self.posts)), self.thread_of, self.threads).take(threads)
        return replace(self, posts=self.posts.take(chosen.values), thread_of=chosen.row_of, threads=len(threads))


def _written(corpus: Corpus) -> pa.Array:
    return pc.coalesce(corpus.column("text"), corpus.column("bag")).fill_null("")


def _tidied(texts: pa.Array) -> pa.Array:
    for pattern, replacement in _REWRITES:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return pc.utf8_trim_whitespace(texts)
