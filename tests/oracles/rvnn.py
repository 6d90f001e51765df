"""TD-RvNN as published: a recursion from each post to its replies, one post at a time.

The tests hold the fast path equal to it, and the benchmark takes it as its baseline.
"""

import torch
from torch import nn
from torch.nn import functional as F


def recursive_batch(batch):
    """The posts' words and counts, each post's replies, and the sources."""
    replies = [[] for _ in batch.parents]
    for parent, child in batch.edges.T.tolist():
        replies[parent].append(child)
    bags = [torch.from_numpy(array) for array in (batch.counts.indices, batch.counts.indptr[:-1], batch.counts.data)]
    return *bags, replies, batch.sources.tolist()


class RecursiveRvnn(nn.Module):
    def __init__(self, words, classes, size=100):
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(words, size))
        self.weight, self.recurrent = (nn.Parameter(torch.zeros(size, 3 * size)) for _ in range(2))
        self.bias = nn.Parameter(torch.zeros(3 * size))
        self.classify = nn.Linear(size, classes)

    def forward(self, words, starts, counts, replies, sources):
        size, counts = len(self.weight), counts.to(self.bias.dtype)
        # Looked up together, or each post's gradient would cost a pass over the whole table.
        inputs = F.embedding_bag(words, self.vectors, starts, mode="sum", per_sample_weights=counts).unbind()
        gate_weight, candidate_weight = (part.contiguous() for part in self.recurrent.split(2 * size, dim=1))

        def leaves(post, parent):
            gates, candidate = (inputs[post] @ self.weight + self.bias).split(2 * size)
            update, reset = (0.2 * (gates + parent @ gate_weight) + 0.5).clamp(0, 1).chunk(2)
            state = update * parent + (1 - update) * torch.tanh(candidate + (reset * parent) @ candidate_weight)
            return [leaf for reply in replies[post] for leaf in leaves(reply, state)] or [state]

        start = self.bias.new_zeros(size)
        threads = [torch.stack(leaves(source, start)).max(dim=0).values for source in sources]
        return self.classify(torch.stack(threads))


def squared_error(logits, targets):
    return ((logits.softmax(dim=1) - F.one_hot(targets, logits.shape[1])) ** 2).sum() / len(targets)
