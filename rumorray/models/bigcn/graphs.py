"""The sparse matrices that BiGCN multiplies by, and the noise on them in training."""

import numpy as np
import torch
from scipy import sparse

from rumorray.data.arrays import Ints, offsets_of, ranges
from rumorray.training.batches import ThreadBatch
from rumorray.training.dropout import kept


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
