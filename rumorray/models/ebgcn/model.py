"""EBGCN: in each of BiGCN's directions, the second convolution weighs each edge by what the first found at its ends.

The published layers append the source's 5,000 counts to every post, and normalise them. Here they stay sparse, and
are computed once a thread.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.models.bigcn.graphs import Noise, Posts, adjacency
from rumorray.models.bigcn.model import BidirectionalModel, Convolutions, pooled
from rumorray.models.ebgcn.edges import EdgeInference
from rumorray.models.ebgcn.spec import EbgcnSettings
from rumorray.training.batch_norm import BatchNorm
from rumorray.training.batches import ThreadBatch
from rumorray.training.products import linear
from rumorray.training.sparse import SparseRows
from rumorray.training.upload import upload


class Sources(NamedTuple):
    counts: SparseRows  # for each thread
    copies: Tensor  # of each nonzero: its thread's number of posts

    @classmethod
    def of(cls, batch: ThreadBatch) -> Self:
        counts = batch.counts[batch.sources]
        return cls(SparseRows.of(counts), torch.from_numpy(np.repeat(batch.sizes, np.diff(counts.indptr))))


class Direction(NamedTuple):
    graph: SparseRows  # for the first layer, where every edge weighs 1
    edges: Tensor  # senders, then receivers
    noise: Tensor | None  # in training, for the edge loss

    @classmethod
    def of(cls, batch: ThreadBatch, settings: EbgcnSettings, *, upward: bool, training: bool) -> Self:
        edges, normal = batch.edges, None
        if training:
            noise = Noise()
            edges = noise.kept_edges(batch, settings.edge_dropout)
            if settings.edge_loss:
                normal = torch.from_numpy(noise.rng.standard_normal((edges.shape[1], settings.hidden_size), np.float32))
        edges = edges[::-1].copy() if upward else edges
        return cls(SparseRows.of(adjacency(edges, len(batch.thread_of))), torch.from_numpy(edges), normal)


class Branch(nn.Module):
    def __init__(self, settings: EbgcnSettings, words: int) -> None:
        super().__init__()
        self.layers, self.infer_edges = Convolutions(settings, words), EdgeInference(settings)
        self.normalise_states, self.normalise_source = BatchNorm(settings.hidden_size), BatchNorm(words)

    def forward(self, posts: Posts, sources: Sources, direction: Direction) -> tuple[Tensor, Tensor | float]:
        """A vector for each thread, and the edge loss."""
        first = self.layers.first_layer(posts, direction.graph)
        weights, loss = self.infer_edges(*(first.index_select(0, ends) for ends in direction.edges), direction.noise)
        messages = linear(F.relu(self.normalise_states(first)), self.layers.second.T)
        messages = messages + self._from_sources(sources, len(first)).index_select(0, posts.thread_of)
        second = F.relu(_propagated(messages, direction.edges, weights) + self.layers.second_bias)
        return pooled(posts, first, second), loss

    def _from_sources(self, sources: Sources, posts: int) -> Tensor:
        """Batch norm, ReLU and the layer's weight: what a source without words gives, plus what its words change."""
        (counts, words, offsets), weight = sources.counts, self.layers.second_for_source
        scale, shift = self.normalise_source.scale_and_shift(sources.counts, posts, sources.copies)
        absent = F.relu(shift)
        changes = F.relu(counts * scale[words] + shift[words]) - absent[words]
        return absent @ weight + SparseRows(changes, words, offsets).times(weight)


def _propagated(messages: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """As by `adjacency`, but with weights on the edges, which get gradients. Self loops weigh 1."""
    senders, receivers = edges
    scale = messages.new_ones(len(messages)).index_add(0, receivers, weights).rsqrt()[:, None]
    scaled = messages * scale
    return scaled.index_add(0, receivers, scaled.index_select(0, senders) * weights[:, None]) * scale


class EbgcnNetwork(nn.Module):
    def __init__(self, settings: EbgcnSettings, words: int, classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.bottom_up, self.top_down = Branch(settings, words), Branch(settings, words)
        self.classify = nn.Linear(2 * (settings.output_size + settings.hidden_size), classes)

    def forward(self, batch: ThreadBatch) -> Tensor:
        return self.logits_and_edge_loss(batch)[0]

    def logits_and_edge_loss(self, batch: ThreadBatch) -> tuple[Tensor, Tensor | float]:
        directions = [Direction.of(batch, self.settings, upward=up, training=self.training) for up in (True, False)]
        *shared, (up, down) = upload((Posts.of(batch), Sources.of(batch), directions), self.classify.weight.device)
        (upward, upward_loss), (downward, downward_loss) = self.bottom_up(*shared, up), self.top_down(*shared, down)
        return self.classify(torch.cat([upward, downward], dim=1)), upward_loss + downward_loss


class Ebgcn(BidirectionalModel[EbgcnSettings]):
    network: EbgcnNetwork
    bottom_up_layers = "bottom_up.layers."

    def build_network(self) -> EbgcnNetwork:
        return EbgcnNetwork(self.settings, len(self.features.words), len(self.task.labels))

    def loss(self, batch: ThreadBatch, targets: Tensor) -> Tensor:
        logits, edge_loss = self.network.logits_and_edge_loss(batch)
        return F.cross_entropy(logits, targets) + self.settings.edge_loss * edge_loss
