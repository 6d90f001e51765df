"""The sparse matrices that BiGCN multiplies by, and the noise on them in training."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from rumorray.data.arrays import Ints, offsets_of, ranges
from rumorray.models.bigcn.spec import BigcnSettings
from rumorray.training.batches import ThreadBatch
from rumorray.training.dropout import factors, kept
from rumorray.training.sparse import SparseRows


class Posts(NamedTuple):
    """What both directions read."""

    counts: SparseRows
    means: SparseRows
    sources: Tensor
    thread_of: Tensor

    @classmethod
    def of(cls, batch: ThreadBatch) -> "Posts":
        places = map(torch.from_numpy, (batch.sources, batch.thread_of))
        return cls(SparseRows.of(batch.counts), SparseRows.of(batch.means), *places)


class Direction(NamedTuple):
    """What one direction reads. In training it has its own noise."""

    graph: SparseRows
    source_counts: SparseRows  # for each thread, or in training for each post, after dropout
    dropout: Tensor | None  # in training, the factor on each number of the posts' states

    @classmethod
    def of(cls, batch: ThreadBatch, settings: BigcnSettings, *, upward: bool, training: bool) -> "Direction":
        edges, counts, dropout, posts = batch.edges, batch.counts[batch.sources], None, len(batch.thread_of)
        if training:
            noise = Noise()
            edges = noise.kept_edges(batch, settings.edge_dropout)
            dropout = factors(posts * settings.hidden_size, settings.dropout, noise.rng.bit_generator)
            counts = noise.thinned(counts[batch.thread_of], settings.dropout)
        return cls(SparseRows.of(adjacency(edges[::-1] if upward else edges, posts)), SparseRows.of(counts), dropout)


def adjacency(edges: Ints, posts: int) -> sparse.csr_array:
    """Receivers by senders, with self loops, scaled at both ends by the root of the number of edges that enter."""
    senders, receivers = np.concatenate([edges, np.tile(np.arange(posts), (2, 1))], axis=1)
    scale = np.bincount(receivers).astype(np.float32) ** -0.5
    return sparse.csr_array((scale[senders] * scale[receivers], (receivers, senders)), shape=(posts, posts))


class Noise:
    """Draws that follow torch's seed, made by numpy, whose generator is many times faster on a CPU."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def kept_edges(self, batch: ThreadBatch, dropout: float) -> Ints:
        """A random share of each thread's edges, rounded down."""
        counts = batch.sizes - 1
        shuffled = np.argsort(2 * np.repeat(np.arange(len(batch)), counts) + self.rng.random(counts.sum()))
        left = (counts * (1 - dropout)).astype(np.int64)
        return batch.edges.take(shuffled[ranges(offsets_of(counts)[:-1], left)], axis=1)

    def thinned(self, counts: sparse.csr_array, dropout: float) -> sparse.csr_array:
        """Dropout on a sparse matrix, whose zeros need no draw."""
        left = np.flatnonzero(kept(counts.nnz, dropout, self.rng.bit_generator))
        entries = counts.data[left] / np.float32(1 - dropout), counts.indices[left], left.searchsorted(counts.indptr)
        return sparse.csr_array(entries, shape=counts.shape)
