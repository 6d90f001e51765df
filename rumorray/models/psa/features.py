"""The two inputs: a thread's word counts (section 5.2) and its publisher's record (section 5.3)."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from rumorray.data.arrays import Ints, Ragged, offsets_of, ranges
from rumorray.data.corpus import Corpus
from rumorray.data.history import History
from rumorray.data.text import Vocabulary, post_terms
from rumorray.models.archive import Archive
from rumorray.models.psa.spec import Aggregate, Text
from rumorray.training.sparse import SparseRows
from rumorray.training.text_cnn import left_padded


def thread_counts(threads: Corpus, vocabulary: Vocabulary, text: Text) -> sparse.csr_array:
    """The word counts of each source, or their mean over the source and the replies whose text is known."""
    if text == "root":
        return vocabulary.count(post_terms(threads.keep(np.zeros(len(threads.posts), dtype=bool))))
    talk = threads.conversation
    posts = np.flatnonzero(talk.has("text") | talk.has("bag"))
    thread_of = talk.thread_of[posts]
    shares = (1 / np.bincount(thread_of)[thread_of]).astype(np.float32)
    means = sparse.csr_array((shares, (thread_of, posts)), shape=(len(talk), len(talk.posts)))
    return means @ vocabulary.count(post_terms(talk))


class RecordBatch(NamedTuple):
    """The distinct records of some threads. A record's posts are aligned on their last words."""

    words: SparseRows  # a row for each distinct position of the records: the weight of each word there
    positions: Tensor  # of each record, as those rows
    record_of: Tensor  # for each thread


class RecordBatcher:
    def __init__(self, threads: Corpus, archive: Archive, history: History, aggregate: Aggregate) -> None:
        self.records, self.posts = archive.records(threads, history)
        self.vocabulary_size = len(archive.vocabulary)
        self.aggregate = aggregate

    def __call__(self, threads: Ints) -> RecordBatch:
        records, record_of = np.unique(self.records.record_of[threads], return_inverse=True)
        members = self.records.members.take(records)
        posts = self.posts.take(members.values)
        post_lengths, owners = posts.lengths, members.row_of
        lengths = np.maximum.reduceat(post_lengths, members.offsets[:-1])
        offsets = offsets_of(lengths)
        positions = ranges(offsets[owners + 1] - post_lengths, post_lengths)
        entries, counts = np.unique(positions * self.vocabulary_size + posts.values, return_counts=True)
        positions, words = np.divmod(entries, self.vocabulary_size)
        weights = counts / np.repeat(members.lengths, lengths)[positions] if self.aggregate == "mean" else counts
        rows = Ragged.from_rows(words, positions, offsets[-1])
        # Positions that hold the same one word share a row, which saves a quarter of the convolution.
        firsts = rows.offsets[:-1]
        is_plain = (rows.lengths == 1) & (weights[firsts] == 1)
        kinds = np.where(is_plain, words[firsts], self.vocabulary_size + np.arange(len(rows)))
        _, distinct, row_of = np.unique(kinds, return_index=True, return_inverse=True)
        mixtures = SparseRows.at(rows, weights.astype(np.float32)).take(distinct)
        return RecordBatch(mixtures, left_padded(Ragged(row_of, offsets)), torch.from_numpy(record_of))
