"""Words: splitting posts into them, choosing a vocabulary, and counting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rumorray.data.arrays import Ragged, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.schema import STRING

MOST_VECTORS = 20_000
_ROOM_FOR_UNKNOWN = 4

# These give the words of the PSA release's vocabulary, and keep the letters of every script.
_REWRITES = (
    (r"https?://\S+", " url "),
    (r"\x{2019}", "'"),
    (r"n't\b", " not"),
    (r"'ve\b", " have"),
    (r"'re\b", " are"),
    (r"[^\pL\pM\pN@#,'!?()]+", " "),
    (r"[#,'!?()\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]", r" \0 "),
)


def tokenize(texts: pa.Array) -> pa.Array:
    """A list of lower-case words for each text. A missing text has none."""
    # No rewrite reaches across a blank, so each distinct run between blanks is rewritten once.
    runs = pc.ascii_split_whitespace(texts.fill_null(""))
    distinct = runs.flatten().dictionary_encode()
    words = rewritten_words(distinct.dictionary).take(distinct.indices)
    return pa.ListArray.from_arrays(words.offsets.take(runs.offsets), words.values)


def rewritten_words(texts: pa.Array) -> pa.Array:
    cleaned = pc.utf8_lower(texts)
    for pattern, replacement in _REWRITES:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    trimmed = pc.ascii_trim_whitespace(cleaned)
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(trimmed, ""), None, trimmed)).fill_null([])


def source_words(corpus: Corpus) -> pa.Array:
    """The words of each thread's source, in order."""
    return corpus.cached(source_words, lambda: tokenize(corpus.source_column("text")))


def post_terms(corpus: Corpus) -> pa.Array:
    """What to count in each post: its bag of words where the release gave one, else its words."""
    return corpus.cached(post_terms, lambda: tokenize(pc.coalesce(corpus.column("bag"), corpus.column("text"))))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]

    @classmethod
    def for_vectors(cls, texts: pa.Array, most_words: int) -> Self:
        """For a model that reads each text's first known words, and pays at every step for each word that it knows."""
        return cls.learn(pc.list_slice(texts, 0, _ROOM_FOR_UNKNOWN * most_words), size=MOST_VECTORS, min_count=2)

    @classmethod
    def learn(cls, texts: pa.Array, *, size: int | None = None, min_count: int = 1) -> Self:
        """The most frequent words of some tokenized texts, with ties in alphabetical order."""
        counts = pa.Table.from_struct_array(texts.flatten().value_counts())
        frequent = counts.filter(pc.greater_equal(counts["counts"], min_count))
        return cls(frequent.sort_by([("counts", "descending"), ("values", "ascending")])["values"][:size].to_pylist())

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def array(self) -> pa.Array:
        return pa.array(self.words, STRING)

    def encode(self, texts: pa.Array) -> Ragged:
        """The word numbers of each tokenized text, without unknown words."""
        numbers = positions_in(texts.flatten(), self.array)
        known = numbers >= 0
        return Ragged.from_rows(numbers[known], texts.value_parent_indices().to_numpy()[known], len(texts))

    def count(self, texts: pa.Array) -> sparse.csr_array:
        """How often each tokenized text (row) holds each word (column)."""
        encoded = self.encode(texts)
        ones = np.ones(len(encoded.values), dtype=np.float32)
        counts = sparse.csr_array((ones, encoded.values, encoded.offsets), shape=(len(texts), len(self)))
        counts.sum_duplicates()
        return counts
