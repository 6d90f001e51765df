"""The network: a publisher attends to its posts and each spreader to its neighbours, beside a CNN on the source."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Floats, Ints, Ragged
from rumorray.models.sman.spec import SmanSettings
from rumorray.training.padding import Padding, masked_softmax
from rumorray.training.text_cnn import TextCnn
from rumorray.training.word_table import WordTable


@dataclass(frozen=True, eq=False)
class SmanBatch:
    sources: Ragged  # the words of each thread's source
    publishers: Ints
    records: Ragged  # each thread's publisher's posts; only the lengths count
    post_words: sparse.csr_array  # each word's share of each source, then of each of those posts
    spreaders: Ragged  # each thread's first known users
    neighbours: Ragged  # each spreader's
    edge_weights: Floats


class Judgement(NamedTuple):
    threads: Tensor  # logits of the label
    publishers: Tensor  # logits of credibility
    spreaders: Tensor


class NeighbourAttention(nn.Module):
    """Several heads, whose logits are scaled by the graph's edge weights."""

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(size, heads * size, bias=False)
        self.merge_heads = nn.Linear(heads * size, size, bias=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, users: Tensor, neighbours: Tensor, edge_weights: Tensor, padding: Padding) -> Tensor:
        values, size = padding.pad(neighbours), users.shape[1]
        affinity = F.relu(values @ self.query(users).unflatten(1, (size, self.heads)) / size**0.5)
        weights = self.dropout(masked_softmax(affinity * padding.pad(edge_weights[:, None]), padding.mask))
        found: Tensor = self.dropout(F.elu(self.merge_heads((weights.transpose(1, 2) @ values).flatten(1))))
        return users + found


class SmanNetwork(nn.Module):
    def __init__(self, settings: SmanSettings, words: int, users: int, classes: int) -> None:
        super().__init__()
        size, dropout = settings.user_size, settings.dropout

        def classifier(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(nn.Linear(inputs, size), nn.ReLU(), nn.Dropout(dropout), nn.Linear(size, outputs))

        self.words = WordTable(words, settings.vector_size)
        self.read_source = TextCnn(settings.vector_size, settings.filters)
        # A post's node comes from its words, since a new post has no learned vector.
        self.post_node = nn.Linear(settings.vector_size, size)
        self.users = nn.Parameter(nn.init.xavier_normal_(torch.empty(users, size)))
        self.over_posts = NeighbourAttention(size, settings.heads, dropout)
        self.over_users = NeighbourAttention(size, settings.heads, dropout)
        self.fuse = nn.Linear(4 * size, 2 * size)
        self.dropout = nn.Dropout(dropout)
        self.classify = classifier(self.read_source.outputs + 2 * size, classes)
        self.rate_publisher, self.rate_spreader = classifier(size, 3), classifier(size, 3)

    def forward(self, batch: SmanBatch) -> Tensor:
        return self.judge(batch).threads

    def judge(self, batch: SmanBatch) -> Judgement:
        device, threads = self.users.device, len(batch.sources)
        # One look-up, since each gives a gradient as large as the table.
        wanted = [
            torch.from_numpy(users) for users in (batch.publishers, batch.spreaders.values, batch.neighbours.values)
        ]
        publishers, spreaders, neighbours = F.embedding(torch.cat(wanted).to(device), self.users).split(
            [*map(len, wanted)]
        )
        nodes = self.post_node(self.words(batch.post_words))

        authorship = torch.from_numpy(batch.records.lengths[batch.records.row_of] ** -0.5).to(nodes)
        publishers = self.over_posts(publishers, nodes[threads:], authorship, Padding.of(batch.records, device))
        edge_weights = torch.from_numpy(batch.edge_weights).to(device)
        spreaders = self.over_users(spreaders, neighbours, edge_weights, Padding.of(batch.neighbours, device))

        padding = Padding.of(batch.spreaders, device)
        crowd = padding.pad(spreaders)
        crowd = (masked_softmax(crowd @ nodes[:threads, :, None], padding.mask) * crowd).sum(dim=1)
        social = self.fuse(torch.cat([crowd, publishers, crowd * publishers, crowd - publishers], dim=1))
        text = self.read_source(self.words.of(batch.sources), batch.sources.lengths)
        logits = self.classify(self.dropout(torch.cat([text, social], dim=1)))
        return Judgement(logits, self.rate_publisher(publishers), self.rate_spreader(spreaders))
