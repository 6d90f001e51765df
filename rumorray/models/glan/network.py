"""The network: a source is fused with its replies, and joined to what attention finds among its users."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Floats, Ragged
from rumorray.models.glan.spec import GlanSettings
from rumorray.training.padding import Padding, masked_softmax
from rumorray.training.text_cnn import TextCnn
from rumorray.training.word_table import WordTable

_REPLY_HEADS, _REPLY_HEAD_SIZE = 8, 16
_GRAPH_HEADS, _GRAPH_HEAD_SIZE = 8, 8


@dataclass(frozen=True, eq=False)
class GlanBatch:
    sources: Ragged  # the words of each thread's source
    reply_words: Ragged  # the words of each reply, the first thread's first
    replies: Ragged  # each thread's replies; only the lengths count
    users: Ragged  # each thread's known users
    closeness: Floats  # the weight of each of those users' edges


class LocalAttention(nn.Module):
    """Replies attend to each other, the source attends to them, and a gate mixes the two."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.query_key_value = nn.Linear(size, 3 * _REPLY_HEADS * _REPLY_HEAD_SIZE, bias=False)
        self.merge_heads = nn.Linear(_REPLY_HEADS * _REPLY_HEAD_SIZE, size, bias=False)
        self.feed_forward = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        self.refine = nn.Linear(size, size)
        # One layer on [source, reply], in halves so that the source's is computed once a thread.
        self.score_source, self.score_reply = nn.Linear(size, size), nn.Linear(size, size, bias=False)
        self.score = nn.Linear(size, 1)
        self.gate = nn.Linear(2 * size, 1)
        self.dropout = nn.Dropout(dropout)

    def forward(self, sources: Tensor, replies: Tensor, padding: Padding) -> Tensor:
        heads = padding.pad(self.query_key_value(replies)).unflatten(2, (3, _REPLY_HEADS, _REPLY_HEAD_SIZE))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, padding.mask[:, None, None])
        replies = replies + self.merge_heads(attended.transpose(1, 2).flatten(2)[padding.mask])
        replies = self.refine(replies + self.feed_forward(replies))

        hidden = F.relu(self.score_source(sources)[:, None] + padding.pad(self.score_reply(replies)))
        weights = self.dropout(masked_softmax(self.score(hidden), padding.mask))
        discussion = (weights * padding.pad(replies)).sum(dim=1)
        gate = self.gate(torch.cat([sources, discussion], dim=1)).sigmoid()
        return torch.lerp(discussion, sources, gate)


class GraphAttention(nn.Module):
    """One layer over edges from users to threads, with self loops. A user has no other incoming edge."""

    def __init__(self, inputs: int, heads: int, size: int, dropout: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_normal_(torch.empty(inputs, heads * size)))
        self.attention = nn.Parameter(nn.init.xavier_normal_(torch.empty(heads, size)))
        self.bias = nn.Parameter(torch.zeros(heads * size))
        self.dropout = nn.Dropout(dropout)

    def forward(self, threads: Tensor, users: Tensor, closeness: Tensor, padding: Padding) -> tuple[Tensor, Tensor]:
        """The threads' and the users' new vectors."""
        threads, users = threads @ self.weight, users @ self.weight
        senders = torch.cat([threads[:, None], padding.pad(users)], dim=1).unflatten(2, self.attention.shape)
        scores = (senders * self.attention).sum(dim=3)
        edge_weights = F.pad(padding.pad(closeness[:, None]), (0, 0, 1, 0), value=1.0)
        logits = F.leaky_relu(edge_weights * (scores[:, :1] + scores), 0.4)
        weights = self.dropout(masked_softmax(logits, F.pad(padding.mask, (1, 0), value=True)))
        return (weights[..., None] * senders).sum(dim=1).flatten(1) + self.bias, users + self.bias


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
        self.dropout = nn.Dropout(dropout)
        self.edge_dropout = settings.edge_dropout
        self.classify = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(2 * size, size), nn.Dropout(dropout), nn.ReLU(), nn.Linear(size, classes)
        )

    def forward(self, batch: GlanBatch) -> Tensor:
        # One look-up, since each gives a gradient as large as the table.
        words = self.words.of(batch.sources.followed_by(batch.reply_words))
        source_words, reply_words = words.split([len(batch.sources.values), len(batch.reply_words.values)])
        sources = self.dropout(self.read_source(source_words, batch.sources.lengths))
        replies = self.dropout(self.read_reply(reply_words, batch.reply_words.lengths))
        local = self.local(sources, replies, Padding.of(batch.replies, words.device))
        logits: Tensor = self.classify(torch.cat([local, self._among_users(sources, batch)], dim=1))
        return logits

    def _among_users(self, sources: Tensor, batch: GlanBatch) -> Tensor:
        """A thread's node starts from its source's text, since a new thread has no learned vector."""
        edges, device = len(batch.closeness), sources.device
        kept = torch.rand(edges).numpy() >= self.edge_dropout if self.training else np.ones(edges, dtype=bool)
        members = Ragged.from_rows(batch.users.values[kept], batch.users.row_of[kept], len(sources))
        padding, closeness = Padding.of(members, device), torch.from_numpy(batch.closeness[kept]).to(device)
        users = self.dropout(F.embedding(torch.from_numpy(members.values).to(device), self.users))
        threads, users = self.first_hop(sources, users, closeness, padding)
        found: Tensor = self.second_hop(self.dropout(threads), self.dropout(users), closeness, padding)[0]
        return found
