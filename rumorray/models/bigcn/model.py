"""BiGCN: two graph convolutions down the reply tree and two up it, each reminded of the source.

The published layers append the source's 5,000 counts to every post. Here those stay sparse, and meet their own
rows of the second layer's weight.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.corpus import Corpus
from rumorray.models.bigcn.graphs import Noise, adjacency
from rumorray.models.bigcn.spec import BigcnSettings
from rumorray.models.network import Batcher, NetworkModel
from rumorray.training.batches import ThreadBatch, ThreadBatcher, Vocabularies
from rumorray.training.context import Context
from rumorray.training.dropout import dropout
from rumorray.training.recipe import Recipe
from rumorray.training.sparse import sparse_matmul


class Branch(nn.Module):
    def __init__(self, settings: BigcnSettings, words: int, upward: bool) -> None:
        super().__init__()
        self.settings, self.upward = settings, upward
        hidden, output = settings.hidden_size, settings.output_size
        self.first = _glorot(words, hidden, fans=words + hidden)
        self.first_bias = nn.Parameter(torch.zeros(hidden))
        self.second = _glorot(hidden, output, fans=hidden + words + output)
        self.second_for_source = _glorot(words, output, fans=hidden + words + output)
        self.second_bias = nn.Parameter(torch.zeros(output))

    def forward(self, batch: ThreadBatch) -> Tensor:
        noise = Noise() if self.training else None
        edges = noise.kept_edges(batch, self.settings.edge_dropout) if noise else batch.edges
        graph = adjacency(edges[::-1] if self.upward else edges, len(batch.thread_of))
        first = sparse_matmul(graph, sparse_matmul(batch.counts, self.first)) + self.first_bias
        second = F.relu(sparse_matmul(graph, self._messages(F.relu(first), batch, noise)) + self.second_bias)
        of_sources = first.index_select(0, torch.from_numpy(batch.sources).to(first.device))
        return torch.cat([sparse_matmul(batch.means, second), of_sources], dim=1)

    def _messages(self, states: Tensor, batch: ThreadBatch, noise: Noise | None) -> Tensor:
        """The second layer's weight times each post's state and its source's counts."""
        if noise:
            states = dropout(states, self.settings.dropout, noise.rng.bit_generator)
            counts = noise.thinned(batch.counts[batch.sources[batch.thread_of]], self.settings.dropout)
            from_source = sparse_matmul(counts, self.second_for_source)
        else:
            by_thread = sparse_matmul(batch.counts[batch.sources], self.second_for_source)
            from_source = by_thread.index_select(0, torch.from_numpy(batch.thread_of).to(states.device))
        return torch.addmm(from_source, states, self.second)


def _glorot(rows: int, columns: int, fans: int) -> nn.Parameter:
    bound = math.sqrt(6 / fans)
    return nn.Parameter(torch.empty(rows, columns).uniform_(-bound, bound))


class BigcnNetwork(nn.Module):
    def __init__(self, settings: BigcnSettings, words: int, classes: int) -> None:
        super().__init__()
        self.bottom_up = Branch(settings, words, upward=True)
        self.top_down = Branch(settings, words, upward=False)
        self.classify = nn.Linear(2 * (settings.output_size + settings.hidden_size), classes)

    def forward(self, batch: ThreadBatch) -> Tensor:
        logits: Tensor = self.classify(torch.cat([self.bottom_up(batch), self.top_down(batch)], dim=1))
        return logits


class Bigcn(NetworkModel[BigcnSettings, Vocabularies]):
    features_type = Vocabularies

    def learn_features(self, train: Corpus, context: Context) -> Vocabularies:
        return Vocabularies.learn(train, words=self.settings.vocabulary_size)

    def encode(self, threads: Corpus) -> Batcher:
        return ThreadBatcher(threads.conversation, self.features)

    def build_network(self) -> BigcnNetwork:
        return BigcnNetwork(self.settings, len(self.features.words), len(self.task.labels))

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            rate_factors={"bottom_up.": chosen.bottom_up_rate_factor},
            weight_decay=chosen.weight_decay,
            keep="dev_loss",
            first_checked_epoch=chosen.min_epochs,
            stop_after=chosen.patience,
        )
