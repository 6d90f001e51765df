"""The network: a publisher attends to its posts and each spreader to its neighbours, beside a CNN on the source."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.models.sman.spec import SmanSettings
from rumorray.training.dropout import Dropout
from rumorray.training.padding import Padding, masked_softmax
from rumorray.training.products import Linear
from rumorray.training.sparse import SparseRows
from rumorray.training.text_cnn import TextCnn
from rumorray.training.word_table import WordTable


class Edges(NamedTuple):
    """From each of some users to its neighbours."""

    weights: Tensor
    padding: Padding


class SmanBatch(NamedTuple):
    words: SparseRows  # each word's share of each source, then of each post of a record; then each word of the sources
    sources: Tensor  # in terms of those last rows
    users: Tensor  # the publishers, the spreaders, then the spreaders' neighbours
    records: Edges  # of each thread's publisher, to its posts
    spreaders: Padding  # each thread's first known users
    neighbours: Edges  # of each spreader
    credibility: list[Tensor | None]  # of the publishers and of the spreaders, if any of them has one


class Judgement(NamedTuple):
    threads: Tensor  # logits of the label
    publishers: Tensor  # logits of credibility
    spreaders: Tensor


class NeighbourAttention(nn.Module):
    """Several heads, whose logits are scaled by the graph's edge weights."""

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = Linear(size, heads * size, bias=False)
        self.merge_heads = Linear(heads * size, size, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, users: Tensor, neighbours: Tensor, edges: Edges) -> Tensor:
        padding = edges.padding
        values, size = padding.pad(neighbours), users.shape[1]
        queries = self.query(users).unflatten(1, (size, self.heads))
        # With the neighbours along the last axis, the products are three times as fast.
        affinity = F.relu((queries.mT @ values.mT).mT) * padding.pad(edges.weights[:, None] / size**0.5)
        weights = self.dropout(masked_softmax(affinity, padding.mask))
        found: Tensor = self.dropout(F.elu(self.merge_heads((weights.mT @ values).flatten(1))))
        return users + found


class SmanNetwork(nn.Module):
    def __init__(self, settings: SmanSettings, words: int, users: int, classes: int) -> None:
        super().__init__()
        size, dropout = settings.user_size, settings.dropout

        def classifier(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(Linear(inputs, size), nn.ReLU(), Dropout(dropout), Linear(size, outputs))

        self.words = WordTable(words, settings.vector_size)
        self.read_source = TextCnn(settings.vector_size, settings.filters)
        # A post's node comes from its words, since a new post has no learned vector.
        self.post_node = Linear(settings.vector_size, size)
        self.users = nn.Parameter(nn.init.xavier_normal_(torch.empty(users, size)))
        self.over_posts = NeighbourAttention(size, settings.heads, dropout)
        self.over_users = NeighbourAttention(size, settings.heads, dropout)
        self.fuse = Linear(4 * size, 2 * size)
        self.dropout = Dropout(dropout)
        self.classify = classifier(self.read_source.outputs + 2 * size, classes)
        self.rate_publisher, self.rate_spreader = classifier(size, 3), classifier(size, 3)

    def forward(self, batch: SmanBatch) -> Tensor:
        return self.judge(batch).threads

    def judge(self, batch: SmanBatch) -> Judgement:
        threads, posts = len(batch.sources), len(batch.records.weights)
        # One look-up in each table, since each gives a gradient as large as the table.
        counts = threads, len(batch.spreaders.places), len(batch.neighbours.weights)
        publishers, spreaders, neighbours = F.embedding(batch.users, self.users).split(counts)
        post_words, source_words = self.words(batch.words).tensor_split([threads + posts])
        sources, records = self.post_node(post_words).split([threads, posts])

        publishers = self.over_posts(publishers, records, batch.records)
        spreaders = self.over_users(spreaders, neighbours, batch.neighbours)
        crowd = batch.spreaders.pad(spreaders)
        crowd = (masked_softmax(crowd @ sources[:, :, None], batch.spreaders.mask) * crowd).sum(dim=1)
        social = self.fuse(torch.cat([crowd, publishers, crowd * publishers, crowd - publishers], dim=1))
        text = self.read_source(source_words, batch.sources)
        logits = self.classify(self.dropout(torch.cat([text, social], dim=1)))
        return Judgement(logits, self.rate_publisher(publishers), self.rate_spreader(spreaders))
