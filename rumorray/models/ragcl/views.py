"""Views of a batch's trees: whole, with edges dropped, and with replies dropped. What is central is dropped least."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.models.bigcn.graphs import Noise, adjacency
from rumorray.models.ragcl.spec import RagclSettings
from rumorray.training.batches import ThreadBatch
from rumorray.training.sparse import SparseRows

_DAMPING, _ITERATIONS = 0.85, 10  # of PageRank
_MOST_DROPOUT = 0.7


class View(NamedTuple):
    graph: SparseRows
    thread_of: Tensor
    counts: SparseRows | None  # None if it has all of the batch's posts

    @classmethod
    def of(cls, edges: Ints, thread_of: Ints, counts: SparseRows | None = None) -> Self:
        # A post's degree here is the number of edges that leave it.
        graph = SparseRows.of(adjacency(edges[::-1], len(thread_of))).transposed(len(thread_of))
        return cls(graph, torch.from_numpy(thread_of), counts)


def whole(batch: ThreadBatch) -> View:
    return View.of(_both_ways(batch), batch.thread_of)


def augmented(batch: ThreadBatch, settings: RagclSettings) -> list[View]:
    edges, (kept_edges, kept_posts) = _both_ways(batch), survivors(batch, settings)
    among_kept = (kept_posts.cumsum() - 1)[edges[:, kept_posts[edges].all(axis=0)]]
    counts = SparseRows.of(batch.counts).take(np.flatnonzero(kept_posts))
    return [View.of(edges[:, kept_edges], batch.thread_of), View.of(among_kept, batch.thread_of[kept_posts], counts)]


def survivors(batch: ThreadBatch, settings: RagclSettings) -> tuple[Mask, Mask]:
    """Which of the edges down and then up the first view keeps, and which posts the second keeps."""
    rng, scores = Noise().rng, np.log(centrality(batch))
    of_edges = drop_chances(scores[batch.edges].mean(axis=0), batch.thread_of[batch.edges[1]], settings.edge_dropout)
    of_posts = drop_chances(scores, batch.thread_of, settings.node_dropout)
    of_posts[batch.sources] = 0
    return (rng.random((2, len(of_edges))) >= of_edges).ravel(), rng.random(len(of_posts)) >= of_posts


def centrality(batch: ThreadBatch) -> Floats:
    """PageRank from replies to their parents. A source, which would dwarf the rest, gets its tree's least."""
    (parents, children), ranks = batch.edges, np.ones(len(batch.thread_of))
    for _ in range(_ITERATIONS):
        ranks = (1 - _DAMPING) * ranks + _DAMPING * np.bincount(parents, ranks[children], minlength=len(ranks))
    ranks[batch.sources] = np.minimum.reduceat(ranks, batch.sources)
    return ranks


def drop_chances(scores: Floats, thread_of: Ints, rate: float) -> Floats:
    """In each thread 0 at the highest score, and `rate` at the mean score or where all are equal."""
    highest = np.full(thread_of.max(initial=0) + 1, -np.inf)
    np.maximum.at(highest, thread_of, scores)
    gaps = highest[thread_of] - scores
    mean_gaps = np.bincount(thread_of, gaps)[thread_of] / np.bincount(thread_of)[thread_of]
    chances: Floats = rate * np.divide(gaps, mean_gaps, out=np.ones_like(gaps), where=mean_gaps > 0)
    return chances.clip(max=max(_MOST_DROPOUT, rate))


def _both_ways(batch: ThreadBatch) -> Ints:
    return np.concatenate([batch.edges, batch.edges[::-1]], axis=1)
