"""SMAN as a textbook would write it, with padded tensors and torch's own layers.

The tests hold the fast path equal to it, and the benchmark takes it as its baseline. It pads to each batch's longest
text, and attends to each user's neighbours alone, so it does less work than the published code.
"""

import torch
from torch.nn import functional as F

from rumorray.models.sman.network import Judgement, SmanNetwork
from tests.oracles.layers import convolved, padded, plain, softmax_over


class DenseSman(SmanNetwork):
    def judge(self, batch):
        threads, posts, (shares, words, offsets) = len(batch.sources), len(batch.records.weights), batch.words
        table = self.words.vectors
        means = F.embedding_bag(words, table, offsets[:-1], mode="sum", per_sample_weights=shares.to(table))
        nodes = plain(self.post_node, means[: threads + posts])
        counts = threads, len(batch.spreaders.places), len(batch.neighbours.weights)
        publishers, spreaders, neighbours = F.embedding(batch.users, self.users).split(counts)
        publishers = attention(self.over_posts, publishers, nodes[threads:], batch.records)
        spreaders = attention(self.over_users, spreaders, neighbours, batch.neighbours)

        crowd = padded(spreaders, batch.spreaders.mask)
        affinity = torch.einsum("tus,ts->tu", crowd, nodes[:threads])[..., None]
        crowd = (softmax_over(affinity, batch.spreaders.mask) * crowd).sum(dim=1)
        social = plain(self.fuse, torch.cat([crowd, publishers, crowd * publishers, crowd - publishers], dim=1))
        text = convolved(self.read_source, means[threads + posts :], batch.sources)
        logits = plain(self.classify, plain(self.dropout, torch.cat([text, social], dim=1)))
        return Judgement(logits, plain(self.rate_publisher, publishers), plain(self.rate_spreader, spreaders))


def attention(layer, users, neighbours, edges):
    mask, size = edges.padding.mask, users.shape[1]
    values, queries = padded(neighbours, mask), plain(layer.query, users).unflatten(1, (size, layer.heads))
    logits = F.relu(values @ queries / size**0.5) * padded(edges.weights[:, None], mask)
    heads = plain(layer.dropout, softmax_over(logits, mask)).mT @ values
    return users + plain(layer.dropout, F.elu(plain(layer.merge_heads, heads.flatten(1))))
