"""The network: a source is fused with its replies, and joined to what attention finds among its users."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Floats, Ragged
from rumorray.models.glan.spec import GlanSettings
from rumorray.training.dropout import Dropout, dropped
from rumorray.training.padding import Padding, masked_softmax
from rumorray.training.products import Linear, linear
from rumorray.training.sparse import table_rows
from rumorray.training.text_cnn import TextCnn
from rumorray.training.upload import upload
from rumorray.training.word_table import WordTable

_REPLY_HEADS, _REPLY_HEAD_SIZE = 8, 16
_GRAPH_HEADS, _GRAPH_HEAD_SIZE = 8, 8
# The gate starts at 95% for the source. From a half, the network learns the training threads' replies by heart.
_FIRST_GATE = 3.0


class GlanBatch(NamedTuple):
    words: Tensor  # the distinct words of the sources, then those of the replies
    word_counts: tuple[int, int]  # how many of each
    sources: Tensor  # each thread's source, in terms of its words
    replies: Tensor  # each reply likewise, the first thread's first
    reply_padding: Padding
    users: Ragged  # each thread's known users
    closeness: Floats  # the weight of each of those users' edges


class LocalAttention(nn.Module):
    """Replies attend to each other, the source attends to them, and a gate mixes the two."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.query_key_value = Linear(size, 3 * _REPLY_HEADS * _REPLY_HEAD_SIZE, bias=False)
        self.merge_heads = Linear(_REPLY_HEADS * _REPLY_HEAD_SIZE, size, bias=False)
        self.feed_forward = nn.Sequential(Linear(size, size), nn.ReLU(), Linear(size, size))
        self.refine = Linear(size, size)
        # One layer on [source, reply], in halves so that the source's is computed once a thread.
        self.score_source, self.score_reply = Linear(size, size), Linear(size, size, bias=False)
        self.score = Linear(size, 1)
        self.gate = Linear(2 * size, 1)
        nn.init.constant_(self.gate.bias, _FIRST_GATE)
        self.dropout = Dropout(dropout)

    def forward(self, sources: Tensor, replies: Tensor, padding: Padding) -> Tensor:
        heads = padding.pad(self.query_key_value(replies)).unflatten(2, (3, _REPLY_HEADS, _REPLY_HEAD_SIZE))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, padding.mask[:, None, None])
        replies = replies + self.merge_heads(padding.unpad(attended.transpose(1, 2).flatten(2)))
        replies = self.refine(replies + self.feed_forward(replies))

        hidden = F.relu(self.score_source(sources).index_select(0, padding.row_of) + self.score_reply(replies))
        weights = self.dropout(masked_softmax(padding.pad(self.score(hidden)), padding.mask))
        discussion = padding.row_sums(padding.unpad(weights) * replies)
        gate = self.gate(torch.cat([sources, discussion], dim=1)).sigmoid()
        return torch.lerp(discussion, sources, gate)


class GraphAttention(nn.Module):
    """One layer over edges from users to threads, with self loops. A user has no other incoming edge."""

    def __init__(self, inputs: int, heads: int, size: int, dropout: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_normal_(torch.empty(inputs, heads * size)))
        self.attention = nn.Parameter(nn.init.xavier_normal_(torch.empty(heads, size)))
        self.bias = nn.Parameter(torch.zeros(heads * size))
        self.dropout = Dropout(dropout)

    def forward(self, threads: Tensor, users: Tensor, closeness: Tensor, padding: Padding) -> tuple[Tensor, Tensor]:
        """The threads' and the users' new vectors."""
        threads, users = (linear(nodes, self.weight.T).unflatten(1, self.attention.shape) for nodes in (threads, users))
        own, theirs = ((nodes * self.attention).sum(dim=2) for nodes in (threads, users))
        from_users = closeness[:, None] * (own.index_select(0, padding.row_of) + theirs)
        logits = F.leaky_relu(torch.cat([2 * own[:, None], padding.pad(from_users)], dim=1), 0.4)
        weights = self.dropout(masked_softmax(logits, F.pad(padding.mask, (1, 0), value=True)))[..., None]
        received = padding.row_sums((padding.unpad(weights[:, 1:]) * users).flatten(1))
        return (weights[:, 0] * threads).flatten(1) + received + self.bias, users.flatten(1) + self.bias


class GlanNetwork(nn.Module):
    def __init__(self, settings: GlanSettings, words: int, users: int, classes: int) -> None:
        super().__init__()
        self.words = WordTable(words, settings.vector_size)
        self.read_source = TextCnn(settings.vector_size, settings.filters)
        self.read_reply = TextCnn(settings.vector_size, settings.filters)
        size, dropout = self.read_source.outputs, settings.dropout
        self.local = LocalAttention(size, dropout)
        self.users = nn.Parameter(torch.randn(users, size) * (2 / (users + size)) ** 0.5)
        self.first_hop = GraphAttention(size, _GRAPH_HEADS, _GRAPH_HEAD_SIZE, dropout)
        self.second_hop = GraphAttention(_GRAPH_HEADS * _GRAPH_HEAD_SIZE, 1, size, dropout)
        self.dropout = Dropout(dropout)
        self.edge_dropout = settings.edge_dropout
        self.classify = nn.Sequential(
            Dropout(dropout), Linear(2 * size, size), Dropout(dropout), nn.ReLU(), Linear(size, classes)
        )

    def forward(self, batch: GlanBatch) -> Tensor:
        source_words, reply_words = table_rows(self.words.vectors, batch.words).split(batch.word_counts)
        sources = self.dropout(self.read_source(source_words, batch.sources))
        replies = dropped(self.read_reply(reply_words, batch.replies), self.dropout)
        local = self.local(sources, replies, batch.reply_padding)
        logits: Tensor = self.classify(torch.cat([local, self._among_users(sources, batch)], dim=1))
        return logits

    def _among_users(self, sources: Tensor, batch: GlanBatch) -> Tensor:
        """A thread's node starts from its source's text, since a new thread has no learned vector."""
        edges = len(batch.closeness)
        kept = torch.rand(edges).numpy() >= self.edge_dropout if self.training else np.ones(edges, dtype=bool)
        padding = Padding.of(np.bincount(batch.users.row_of[kept], minlength=len(sources)))
        graph = torch.from_numpy(batch.users.values[kept]), torch.from_numpy(batch.closeness[kept]), padding
        members, closeness, padding = upload(graph, sources.device)
        users = dropped(table_rows(self.users, members), self.dropout)
        threads, users = self.first_hop(sources, users, closeness, padding)
        found: Tensor = self.second_hop(self.dropout(threads), self.dropout(users), closeness, padding)[0]
        return found
