"""EBGCN with dense counts, torch's batch norm and distributions, and torch_geometric's GCNConv."""

import torch
from torch.distributions import Categorical, kl_divergence
from torch.nn import functional as F
from torch_geometric.nn import SimpleConv, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from rumorray.models.ebgcn.model import Direction, EbgcnNetwork
from tests.oracles.bigcn import dense_batch
from tests.oracles.layers import normalised, plain


class DenseEbgcn(EbgcnNetwork):
    def logits_and_edge_loss(self, batch):
        counts, thread_of, source_of = dense_batch(batch)
        counts, vectors, loss = counts.to(self.classify.weight), [], 0
        for branch, upward in ((self.bottom_up, True), (self.top_down, False)):
            _, edges, noise = Direction.of(batch, self.settings, upward=upward, training=self.training)
            layers = branch.layers
            first = graph_convolution(counts @ layers.first, edges) + layers.first_bias
            weights, edge_loss = infer_edges(branch.infer_edges, *first[edges], noise)
            joined = normalised(branch.normalise_states, first), normalised(branch.normalise_source, counts[source_of])
            second = F.relu(torch.cat(joined, dim=1)) @ torch.cat([layers.second, layers.second_for_source])
            second = F.relu(graph_convolution(second, edges, weights) + layers.second_bias)
            vectors.append(global_mean_pool(torch.cat([second, first[source_of]], dim=1), thread_of))
            loss = loss + edge_loss
        return self.classify(torch.cat(vectors, dim=1)), loss


def graph_convolution(states, edges, weights=None):
    """GCNConv, less its weight and bias."""
    return SimpleConv()(states, *gcn_norm(edges, weights, len(states), dtype=states.dtype))


def infer_edges(layer, senders, receivers, noise):
    def run(network):
        if not layer.all_pairs:
            return plain(network, (senders - receivers).abs())
        columns = (senders[:, :, None] - receivers[:, None, :]).abs().mT
        return plain(network, columns.flatten(0, 1)).view(senders.shape)

    similarity = run(layer.similarity)
    strengths = layer.relations(similarity).sigmoid()
    if noise is None or not len(noise):
        return strengths.mean(dim=1), 0
    weight, bias, weight_log_variance, bias_log_variance = map(run, layer.posterior)
    deviation = (similarity**2 * weight_log_variance.exp() + bias_log_variance.exp()).sqrt()
    sampled = layer.sampled_relations((weight * similarity + bias + deviation * noise).sigmoid())
    return strengths.mean(dim=1), kl_divergence(Categorical(logits=sampled), Categorical(logits=strengths)).mean()
