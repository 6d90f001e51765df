"""Texts as TF-IDF rows: of words and word pairs, or of the runs of letters within words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rumorray.data.arrays import Ints, positions_in
from rumorray.data.schema import STRING
from rumorray.data.text import Vocabulary
from rumorray.models.best.texts import Texts
from rumorray.models.state import Array

_MOST_TERMS = 60_000
_LEAST_THREADS = 2  # in which a term must occur
_THREADS_AT_ONCE = 10_000
_RUN_LENGTHS = range(2, 6)
_LONGEST_WORD = 24  # of which runs are taken
# Each mark and emoji is a word, as is each letter of a script that has no blanks.
_LONE = r"[^\pL\pM\pN_\s]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"

# Gives the terms that occur, and how often each thread (row) holds each (column).
Counter = Callable[[Texts], tuple[pa.Array, sparse.csr_array]]


@dataclass(frozen=True, eq=False)
class Terms:
    vocabulary: Vocabulary
    rarity: Array

    @classmethod
    def learn(cls, texts: Texts, count: Counter) -> Self:
        sample = texts.of_threads(np.arange(0, texts.threads, -(-texts.threads // _THREADS_AT_ONCE)))
        terms, counts = count(sample)
        spread = np.bincount(counts.indices, minlength=len(terms))
        kept = np.argsort(-spread, kind="stable")[: min(_MOST_TERMS, (spread >= _LEAST_THREADS).sum())]
        rarity = 1 + np.log((1 + sample.threads) / (1 + spread[kept]))
        return cls(Vocabulary(terms.take(kept).to_pylist()), rarity.astype(np.float32))

    def weigh(self, texts: Texts, count: Counter) -> sparse.csr_array:
        """Rows of unit length. With square roots of counts, twice as much of the same text gives the same row."""
        blocks = []
        for threads in np.split(np.arange(texts.threads), range(_THREADS_AT_ONCE, texts.threads, _THREADS_AT_ONCE)):
            terms, counts = count(texts.of_threads(threads))
            numbers = positions_in(terms, self.vocabulary.array)
            known = np.flatnonzero(numbers >= 0)
            rows = counts @ _tally(known, numbers[known], (len(terms), len(self.vocabulary)))
            # On the values themselves, since scipy's `sqrt` and `power` would first sort every row.
            rows.data = rows.data * np.square(self.rarity)[rows.indices]
            squared_lengths = rows @ np.ones(rows.shape[1], np.float32)
            rows.data = np.sqrt(rows.data / np.repeat(squared_lengths, np.diff(rows.indptr)))
            blocks.append(rows)
        return sparse.vstack(blocks, format="csr")


def count_words(texts: Texts) -> tuple[pa.Array, sparse.csr_array]:
    """Words, and pairs of neighbours within a post."""
    words, numbers, post_of = _words(texts.posts)
    follows = np.flatnonzero(post_of[1:] == post_of[:-1])
    pairs = pa.array(numbers[follows] * len(words) + numbers[follows + 1]).dictionary_encode()
    halves = np.divmod(pairs.dictionary.to_numpy(), max(len(words), 1))
    terms = pa.concat_arrays([words, pc.binary_join_element_wise(*map(words.take, halves), pa.scalar(" ", STRING))])
    rows = texts.thread_of[np.concatenate([post_of, post_of[follows]])]
    columns = np.concatenate([numbers, len(words) + pairs.indices.to_numpy()])
    return terms, _tally(rows, columns, (texts.threads, len(terms)))


def count_runs(texts: Texts) -> tuple[pa.Array, sparse.csr_array]:
    """Each distinct word is cut up once. A blank marks its start and its end."""
    words, numbers, post_of = _words(texts.posts)
    blank, nothing = pa.scalar(" ", STRING), pa.scalar("", STRING)
    marked = pc.binary_join_element_wise(blank, pc.utf8_slice_codeunits(words, 0, _LONGEST_WORD), blank, nothing)
    lengths, pieces, owners = pc.utf8_length(marked).to_numpy(), [], []
    for length in _RUN_LENGTHS:
        for end in range(length, _LONGEST_WORD + 3):
            owners.append(np.flatnonzero(lengths >= end))
            pieces.append(pc.utf8_slice_codeunits(marked.take(owners[-1]), end - length, end))
    runs = pa.concat_arrays(pieces).dictionary_encode()
    runs_of_words = _tally(np.concatenate(owners), runs.indices.to_numpy(), (len(words), len(runs.dictionary)))
    return runs.dictionary, _tally(texts.thread_of[post_of], numbers, (texts.threads, len(words))) @ runs_of_words


def _words(posts: pa.Array) -> tuple[pa.Array, Ints, Ints]:
    """The distinct words; then for each occurrence, its word and its post."""
    split = pc.utf8_split_whitespace(pc.replace_substring_regex(pc.utf8_lower(posts), _LONE, r" \0 "))
    filled = pc.not_equal(split.flatten(), "")
    words = split.flatten().filter(filled).dictionary_encode()
    post_of = split.value_parent_indices().filter(filled).to_numpy()
    return words.dictionary, words.indices.to_numpy().astype(np.int64), post_of


def _tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)  # which halves the matrix's indices
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape)
