"""Threads that tell another dataset's stories, whatever either calls its events."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rumorray.data.arrays import Mask
from rumorray.data.corpus import Corpus
from rumorray.data.text import Vocabulary, tokenize

LEAST_SIMILARITY = 0.35  # the TF-IDF cosine of two source posts on one story
LEAST_EVENT_SHARE = 0.2  # of an event's threads. A single post should not take out a news account
_MOST_TEXTS_A_WORD = 2_000  # commoner words are not compared, or the work would grow with the square of the texts
_AT_ONCE = 1_000


def retelling(threads: Corpus, others: Corpus) -> Mask:
    """Threads whose source is like one of the others', and all of an event in which enough are."""
    found, _ = alike(threads, others)
    shares = np.bincount(threads.events, found) / np.bincount(threads.events)
    whole: Mask = found | (shares >= LEAST_EVENT_SHARE)[threads.events]
    return whole


def alike(threads: Corpus, others: Corpus) -> tuple[Mask, Mask]:
    """For each side, the threads whose source is like one of the other side's."""
    sources = [pc.coalesce(each.source_column("text"), each.source_column("bag")) for each in (threads, others)]
    vectors = _tf_idf(tokenize(pa.concat_arrays(sources)))
    own, theirs = vectors[: len(threads)], vectors[len(threads) :].T.tocsr()
    first, second = np.zeros(len(threads), dtype=bool), np.zeros(len(others), dtype=bool)
    for start in range(0, len(threads), _AT_ONCE):
        rows, columns = (own[start : start + _AT_ONCE] @ theirs >= LEAST_SIMILARITY).nonzero()
        first[start + rows], second[columns] = True, True
    return first, second


def _tf_idf(texts: pa.Array) -> sparse.csr_array:
    held = Vocabulary.learn(texts).count(texts).sign().astype(np.float64)
    counts = held.sum(axis=0)
    weights = held @ sparse.diags_array(np.log((1 + len(texts)) / (1 + counts)))
    lengths = np.sqrt(weights.power(2).sum(axis=1)).clip(1e-9)
    return (sparse.diags_array(1 / lengths) @ weights)[:, np.flatnonzero(counts <= _MOST_TEXTS_A_WORD)]
