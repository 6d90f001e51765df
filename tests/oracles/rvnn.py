"""TD-RvNN as published: a recursion from each post to its replies, one post at a time.

The tests hold the fast path equal to it, and the benchmark takes it as its baseline.
"""

from dataclasses import dataclass, field

import torch
from torch import nn
from torch.nn import functional as F


@dataclass
class Node:
    words: torch.Tensor
    counts: torch.Tensor
    replies: list = field(default_factory=list)


def trees_of(batch):
    """Each thread's source, as a node."""
    words, counts, offsets = batch.counts.indices, batch.counts.data, batch.counts.indptr
    spans = map(slice, offsets[:-1], offsets[1:])
    nodes = [Node(torch.from_numpy(words[span]), torch.from_numpy(counts[span])) for span in spans]
    for parent, child in batch.edges.T:
        nodes[parent].replies.append(nodes[child])
    return [nodes[source] for source in batch.sources]


class RecursiveRvnn(nn.Module):
    def __init__(self, words, classes, size=100):
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(words, size))
        self.weight, self.recurrent = (nn.Parameter(torch.zeros(size, 3 * size)) for _ in range(2))
        self.bias = nn.Parameter(torch.zeros(3 * size))
        self.classify = nn.Linear(size, classes)

    def forward(self, trees):
        size = len(self.weight)
        gate_weight, candidate_weight = (part.contiguous() for part in self.recurrent.split(2 * size, dim=1))

        def leaves(node, parent):
            # A sparse gradient spares each node a pass over the whole table.
            words = node.counts.to(start.dtype) @ F.embedding(node.words, self.vectors, sparse=True)
            gates, candidate = (words @ self.weight + self.bias).split(2 * size)
            update, reset = (0.2 * (gates + parent @ gate_weight) + 0.5).clamp(0, 1).chunk(2)
            state = update * parent + (1 - update) * torch.tanh(candidate + (reset * parent) @ candidate_weight)
            return [leaf for reply in node.replies for leaf in leaves(reply, state)] or [state]

        start = self.bias.new_zeros(size)
        return self.classify(torch.stack([torch.stack(leaves(tree, start)).max(dim=0).values for tree in trees]))


def squared_error(logits, targets):
    return ((logits.softmax(dim=1) - F.one_hot(targets, logits.shape[1])) ** 2).sum() / len(targets)
