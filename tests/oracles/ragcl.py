"""RAGCL with dense counts, torch's batch norm, and torch_geometric's subgraphs and GCN weights."""

import torch
from torch.nn import functional as F
from torch_geometric.nn import global_add_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import subgraph

from rumorray.models.ragcl.model import Ragcl
from rumorray.models.ragcl.views import survivors
from tests.oracles.bigcn import dense_batch
from tests.oracles.layers import normalised, plain


class DenseRagcl(Ragcl):
    def loss(self, batch, targets):
        network, (counts, thread_of, _) = self.network, dense_batch(batch)
        counts, edges = counts.to(network.words), torch.from_numpy(batch.edges)
        edges, posts = torch.cat([edges, edges.flip(0)], dim=1), read(network, counts)
        if len(batch) < 2:
            return F.cross_entropy(network.classify(represent(network, posts, edges, thread_of)), targets)

        kept_edges, kept = map(torch.from_numpy, survivors(batch, self.settings))
        whole, first, second = (
            represent(network, posts, edges, thread_of),
            represent(network, posts, edges[:, kept_edges], thread_of),
            represent(
                network, read(network, counts[kept]), subgraph(kept, edges, relabel_nodes=True)[0], thread_of[kept]
            ),
        )
        cosines = F.cosine_similarity(network.project(first)[:, None], network.project(second), dim=2)
        pairs = (cosines / self.settings.temperature).exp()
        contrast = -(pairs.diagonal() / (pairs.sum(dim=1) - pairs.diagonal())).log().mean()
        return F.cross_entropy(network.classify(whole), targets) + self.settings.contrast * contrast


def read(network, counts):
    return F.relu(normalised(network.normalise_counts, counts) @ network.words)


def represent(network, states, edges, thread_of):
    # That flow counts a post's degree where its edges start.
    (senders, receivers), weights = gcn_norm(edges, None, len(states), flow="target_to_source", dtype=states.dtype)
    for layer in network.convolutions:
        messages = (normalised(layer.normalise, states) @ layer.weight.T)[senders] * weights[:, None]
        states = states + F.relu(torch.zeros_like(states).index_add(0, receivers, messages) + layer.bias)
    return plain(network.summarise, global_add_pool(states, thread_of))
