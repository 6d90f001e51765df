"""Noticing posts that are unlike the training data, by how many of their words it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats, Ints, Mask, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.text import Vocabulary, source_words

_MOST_WORDS = 20_000
_SHARE_OF_USUAL = 0.5


@dataclass(frozen=True)
class Familiarity:
    vocabulary: Vocabulary
    usual_share: float  # of known words, in a post about a new event

    @classmethod
    def learn(cls, train: Corpus) -> Self:
        words, post_of = _plain_words(train)
        vocabulary = Vocabulary.learn(pa.LargeListArray.from_arrays([0, len(words)], words), size=_MOST_WORDS)
        # A word that only a post's own event has would be new to a model that had not seen the event.
        numbers = positions_in(words, vocabulary.array) + 1
        events = np.bincount(np.unique(numbers * len(train) + train.events[post_of]) // len(train))
        shares = _shares((numbers > 0) & (events[numbers] > 1), post_of, len(train))
        return cls(vocabulary, float(np.nanmedian(shares)) if len(words) else 0.0)

    def unfamiliar(self, threads: Corpus) -> Mask:
        """Which sources have far fewer known words than is usual."""
        words, post_of = _plain_words(threads)
        shares = _shares(positions_in(words, self.vocabulary.array) >= 0, post_of, len(threads))
        return shares < _SHARE_OF_USUAL * self.usual_share


def _plain_words(threads: Corpus) -> tuple[pa.Array, Ints]:
    """The sources' words and the thread of each, without the links, names and numbers that all languages share."""
    texts = source_words(threads)
    words = texts.flatten()
    plain = pc.and_(pc.match_substring_regex(words, r"^\pL"), pc.not_equal(words, "url"))
    return words.filter(plain), texts.value_parent_indices().filter(plain).to_numpy()


def _shares(known: Mask, post_of: Ints, posts: int) -> Floats:
    """NaN for a post without words."""
    totals = np.bincount(post_of, minlength=posts)
    return np.bincount(post_of, known, minlength=posts) / np.where(totals > 0, totals, np.nan)
