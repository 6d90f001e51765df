"""BiGCN as published, with dense counts and torch_geometric's GCNConv.

The tests hold the fast path equal to it, and the benchmark takes it as its baseline.
"""

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GCNConv, global_mean_pool


class DenseBranch(nn.Module):
    def __init__(self, words, hidden_size, output_size, dropout):
        super().__init__()
        self.first, self.second = GCNConv(words, hidden_size), GCNConv(hidden_size + words, output_size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, counts, edges, thread_of, source_of):
        first = self.first(counts, edges)
        # Counts are never negative, so ReLU need not pass over them.
        second = F.relu(self.second(self.dropout(torch.cat([F.relu(first), counts[source_of]], dim=1)), edges))
        return global_mean_pool(torch.cat([second, first[source_of]], dim=1), thread_of)


class DenseBigcn(nn.Module):
    def __init__(self, words, classes, hidden_size=64, output_size=64, dropout=0.5):
        super().__init__()
        self.bottom_up = DenseBranch(words, hidden_size, output_size, dropout)
        self.top_down = DenseBranch(words, hidden_size, output_size, dropout)
        self.classify = nn.Linear(2 * (hidden_size + output_size), classes)

    def forward(self, counts, thread_of, source_of, upward_edges, downward_edges):
        up = self.bottom_up(counts, upward_edges.flip(0), thread_of, source_of)
        return self.classify(torch.cat([up, self.top_down(counts, downward_edges, thread_of, source_of)], dim=1))


def dense_batch(batch):
    """Each post's counts, thread and source."""
    arrays = batch.counts.toarray(), batch.thread_of, batch.sources[batch.thread_of]
    return [torch.from_numpy(array) for array in arrays]


def in_dense_layout(weights):
    """The fast network's weights, or their gradients, under the dense network's names."""
    dense = {name: weights[name] for name in ("classify.weight", "classify.bias")}
    for branch in ("bottom_up", "top_down"):
        second = torch.cat([weights[f"{branch}.second"], weights[f"{branch}.second_for_source"]])
        for layer, weight in (("first", weights[f"{branch}.first"]), ("second", second)):
            dense[f"{branch}.{layer}.lin.weight"] = weight.T
            dense[f"{branch}.{layer}.bias"] = weights[f"{branch}.{layer}_bias"]
    return dense
