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

    words: SparseRows  # the weight of each word (column) at each position of each record (row)
    positions: Tensor  # of each record, padded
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
        shares = 1 / members.lengths if self.aggregate == "mean" else np.ones(len(records))
        weights = np.repeat(shares.astype(np.float32)[owners], post_lengths)
        words = sparse.csr_array((weights, (positions, posts.values)), shape=(offsets[-1], self.vocabulary_size))
        padded = left_padded(Ragged(np.arange(offsets[-1]), offsets))
        return RecordBatch(SparseRows.of(words), padded, torch.from_numpy(record_of))
