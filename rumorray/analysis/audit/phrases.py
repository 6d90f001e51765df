"""Which words, and pairs of adjacent words, each thread's source holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rumorray.data.arrays import Floats, Ints, Ragged, offsets_of
from rumorray.data.text import tokenize

FEWEST_THREADS = 5  # rarer phrases can show nothing
_PAIR_BONUS = 1.1
_TEXTS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Phrases:
    present: sparse.csr_array  # ones, in a row a text and a column a phrase: every word, then the frequent pairs
    words: pa.Array
    pairs: Ints  # the first word's number times the number of words, plus the second's

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        numbers, words = _numbered_words(texts)
        singles = _presence(numbers, len(words))
        lettered = pc.match_substring_regex(words, r"[\pL\pN]").to_numpy(zero_copy_only=False)
        usable = (lettered & (np.bincount(singles.indices, minlength=len(words)) >= FEWEST_THREADS))[numbers.values]
        rows = numbers.row_of.astype(np.int32)
        starts = np.flatnonzero(usable[:-1] & usable[1:] & (rows[:-1] == rows[1:]))
        keys = numbers.values[starts].astype(np.int64) * len(words) + numbers.values[starts + 1]
        pairs, counts = np.unique(keys, return_counts=True)
        pairs = pairs[counts >= FEWEST_THREADS]
        columns = pc.index_in(keys, value_set=pa.array(pairs)).fill_null(-1).to_numpy()
        doubles = _presence(Ragged.from_rows(columns[columns >= 0], rows[starts[columns >= 0]], len(texts)), len(pairs))
        return cls(sparse.hstack([singles, doubles], format="csr"), words, pairs)

    @cached_property
    def counts(self) -> Ints:
        """How many texts hold each phrase."""
        return np.bincount(self.present.indices, minlength=self.present.shape[1])

    @property
    def tried(self) -> int:
        return int((self.counts >= FEWEST_THREADS).sum())

    def appeal(self, phrases: Ints) -> Floats:
        """A factor by which a pair beats either of its words when it tells about as much, being easier to read."""
        return np.where(phrases >= len(self.words), _PAIR_BONUS, 1.0)

    def spelled(self, phrase: int) -> str:
        count = len(self.words)
        numbers = (phrase,) if phrase < count else divmod(int(self.pairs[phrase - count]), count)
        return " ".join(self.words[number].as_py() for number in numbers)


def _numbered_words(texts: pa.Array) -> tuple[Ragged, pa.Array]:
    # In slices, because tokenizing makes several copies of the text.
    slices = [tokenize(texts[start : start + _TEXTS_AT_ONCE]) for start in range(0, max(len(texts), 1), _TEXTS_AT_ONCE)]
    tokens = pa.chunked_array(slices)
    encoded = pc.list_flatten(tokens).dictionary_encode().combine_chunks()
    offsets = offsets_of(pc.list_value_length(tokens).to_numpy())
    return Ragged(encoded.indices.to_numpy(), offsets), encoded.dictionary


def _presence(numbers: Ragged, columns: int) -> sparse.csr_array:
    entries = (
        np.ones(len(numbers.values), np.float32),
        numbers.values.astype(np.int32),
        numbers.offsets.astype(np.int32),
    )
    present = sparse.csr_array(entries, shape=(len(numbers), columns))
    present.sum_duplicates()
    present.data[:] = 1
    return present
