"""The sparse matrices that BiGCN multiplies by, and the noise on them in training."""

import numpy as np
import torch
from scipy import sparse

from rumorray.data.arrays import Ints, Mask, offsets_of, ranges
from rumorray.training.batches import ThreadBatch


def adjacency(edges: Ints, posts: int) -> sparse.csr_array:
    """Receivers by senders, with self loops, scaled at both ends by the root of the number of edges that enter."""
    senders, receivers = np.concatenate([edges, np.tile(np.arange(posts), (2, 1))], axis=1)
    scale = np.bincount(receivers).astype(np.float32) ** -0.5
    return sparse.csr_array((scale[senders] * scale[receivers], (receivers, senders)), shape=(posts, posts))


class Noise:
    """Draws that follow torch's seed, made by numpy, whose generator is many times faster on a CPU."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def survivors(self, count: int, dropout: float) -> Mask:
        """Each is true unless dropped, by 16 random bits."""
        bits = self.rng.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count]
        return bits >= int(dropout * 2**16)

    def kept_edges(self, batch: ThreadBatch, dropout: float) -> Ints:
        """A random share of each thread's edges, rounded down."""
        counts = batch.sizes - 1
        shuffled = np.argsort(2 * np.repeat(np.arange(len(batch)), counts) + self.rng.random(counts.sum()))
        kept = (counts * (1 - dropout)).astype(np.int64)
        return batch.edges.take(shuffled[ranges(offsets_of(counts)[:-1], kept)], axis=1)

    def thinned(self, counts: sparse.csr_array, dropout: float) -> sparse.csr_array:
        """Dropout on a sparse matrix, whose zeros need no draw."""
        kept = np.flatnonzero(self.survivors(counts.nnz, dropout))
        entries = counts.data[kept] / np.float32(1 - dropout), counts.indices[kept], kept.searchsorted(counts.indptr)
        return sparse.csr_array(entries, shape=counts.shape)

    def dropped(self, values: torch.Tensor, dropout: float) -> torch.Tensor:
        factors = self.survivors(values.numel(), dropout) * np.float32(1 / (1 - dropout))
        return values * torch.from_numpy(factors).to(values.device).view_as(values)
