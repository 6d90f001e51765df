"""GLAN as a textbook would write it, with padded tensors and torch's own layers.

The tests hold the fast path equal to it, and the benchmark takes it as its baseline. It pads to each batch's longest
text, and attends within each batch's neighbourhood, so it does less work than the published code. Its two large
dropouts are the fast path's, so that both draw the same.
"""

import torch
from torch.nn import functional as F

from rumorray.models.glan.network import GlanNetwork
from rumorray.training.dropout import dropped
from tests.oracles.layers import convolved, padded, plain, softmax_over


class DenseGlan(GlanNetwork):
    def forward(self, batch):
        source_words, reply_words = F.embedding(batch.words, self.words.vectors).split(batch.word_counts)
        sources = plain(self.dropout, convolved(self.read_source, source_words, batch.sources))
        replies = dropped(convolved(self.read_reply, reply_words, batch.replies), self.dropout)
        mask = batch.reply_padding.mask
        local = local_attention(self.local, sources, padded(replies, mask), mask)

        closeness, members, thread_of = map(torch.from_numpy, (batch.closeness, batch.users.values, batch.users.row_of))
        kept = torch.rand(len(members)) >= self.edge_dropout if self.training else torch.ones_like(members).bool()
        degrees = thread_of[kept].bincount(minlength=len(sources))
        mask = torch.arange(degrees.max().clamp(min=1)) < degrees[:, None]
        edges = padded(closeness[kept, None], mask)
        users = dropped(F.embedding(members[kept], self.users), self.dropout)
        threads, users = graph_attention(self.first_hop, sources, users, edges, mask)
        threads, users = plain(self.dropout, threads), plain(self.dropout, users)
        found, _ = graph_attention(self.second_hop, threads, users, edges, mask)
        return plain(self.classify, torch.cat([local, found], dim=1))


def local_attention(layer, sources, replies, mask):
    query, key, value = plain(layer.query_key_value, replies).unflatten(2, (3, 8, 16)).permute(2, 0, 3, 1, 4)
    attended = (query @ key.mT / 4).masked_fill(~mask[:, None, None], -1e30).softmax(dim=3) @ value
    replies = replies + plain(layer.merge_heads, attended.transpose(1, 2).flatten(2))
    replies = plain(layer.refine, replies + plain(layer.feed_forward, replies))
    hidden = F.relu(plain(layer.score_source, sources)[:, None] + plain(layer.score_reply, replies))
    discussion = (plain(layer.dropout, softmax_over(plain(layer.score, hidden), mask)) * replies).sum(dim=1)
    gate = plain(layer.gate, torch.cat([sources, discussion], dim=1)).sigmoid()
    return gate * sources + (1 - gate) * discussion


def graph_attention(layer, threads, users, edges, mask):
    """Each thread hears itself first, and then its users."""
    threads, users = threads @ layer.weight, users @ layer.weight
    senders = torch.cat([threads[:, None], padded(users, mask)], dim=1).unflatten(2, layer.attention.shape)
    scores = (senders * layer.attention).sum(dim=3)
    logits = F.leaky_relu(F.pad(edges, (0, 0, 1, 0), value=1) * (scores[:, :1] + scores), 0.4)
    weights = plain(layer.dropout, softmax_over(logits, F.pad(mask, (1, 0), value=True)))
    return (weights[..., None] * senders).sum(dim=1).flatten(1) + layer.bias, users + layer.bias
