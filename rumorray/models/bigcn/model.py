"""BiGCN: two graph convolutions down the reply tree and two up it, each reminded of the source.

The published layers append the source's 5,000 counts to every post. Here those stay sparse, and meet their own
rows of the second layer's weight.
"""

import math
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.corpus import Corpus
from rumorray.models.bigcn.graphs import Direction, Posts
from rumorray.models.bigcn.spec import BidirectionalSettings, BigcnSettings
from rumorray.models.network import Batcher, NetworkModel
from rumorray.training.batches import ThreadBatch, ThreadBatcher, Vocabularies
from rumorray.training.context import Context
from rumorray.training.products import linear
from rumorray.training.recipe import Recipe
from rumorray.training.sparse import SparseRows, sparse_matmul
from rumorray.training.upload import upload

BidirectionalSettingsT = TypeVar("BidirectionalSettingsT", bound=BidirectionalSettings)


class Convolutions(nn.Module):
    """The weights of one direction's two layers."""

    def __init__(self, settings: BidirectionalSettings, words: int) -> None:
        super().__init__()
        hidden, output = settings.hidden_size, settings.output_size
        self.first = glorot(words, hidden, fans=words + hidden)
        self.first_bias = nn.Parameter(torch.zeros(hidden))
        self.second = glorot(hidden, output, fans=hidden + words + output)
        self.second_for_source = glorot(words, output, fans=hidden + words + output)
        self.second_bias = nn.Parameter(torch.zeros(output))

    def first_layer(self, posts: Posts, graph: SparseRows) -> Tensor:
        return sparse_matmul(graph, sparse_matmul(posts.counts, self.first)) + self.first_bias


class Branch(Convolutions):
    def forward(self, posts: Posts, direction: Direction) -> Tensor:
        first = self.first_layer(posts, direction.graph)
        states, from_source = F.relu(first), sparse_matmul(direction.source_counts, self.second_for_source)
        if direction.dropout is None:
            from_source = from_source.index_select(0, posts.thread_of)
        else:
            states = states * direction.dropout.view_as(states)
        second = F.relu(sparse_matmul(direction.graph, from_source + linear(states, self.second.T)) + self.second_bias)
        return pooled(posts, first, second)


def pooled(posts: Posts, first: Tensor, second: Tensor) -> Tensor:
    """For each thread: the mean of the second layer's states, and the first layer's state of the source."""
    return torch.cat([sparse_matmul(posts.means, second), first.index_select(0, posts.sources)], dim=1)


def glorot(rows: int, columns: int, fans: int) -> nn.Parameter:
    bound = math.sqrt(6 / fans)
    return nn.Parameter(torch.empty(rows, columns).uniform_(-bound, bound))


class BigcnNetwork(nn.Module):
    def __init__(self, settings: BigcnSettings, words: int, classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.bottom_up, self.top_down = Branch(settings, words), Branch(settings, words)
        self.classify = nn.Linear(2 * (settings.output_size + settings.hidden_size), classes)

    def forward(self, batch: ThreadBatch) -> Tensor:
        directions = [Direction.of(batch, self.settings, upward=up, training=self.training) for up in (True, False)]
        posts, (up, down) = upload((Posts.of(batch), directions), self.classify.weight.device)
        logits: Tensor = self.classify(torch.cat([self.bottom_up(posts, up), self.top_down(posts, down)], dim=1))
        return logits


class BidirectionalModel(NetworkModel[BidirectionalSettingsT, Vocabularies]):
    """What BiGCN and EBGCN read, and how they are trained."""

    features_type = Vocabularies
    bottom_up_layers: ClassVar[str] = "bottom_up."  # how their parameters' names start

    def learn_features(self, train: Corpus, context: Context) -> Vocabularies:
        return Vocabularies.learn(train, words=self.settings.vocabulary_size)

    def encode(self, threads: Corpus) -> Batcher:
        return ThreadBatcher(threads.conversation, self.features)

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            rate_factors={self.bottom_up_layers: chosen.bottom_up_rate_factor},
            weight_decay=chosen.weight_decay,
            keep="dev_loss",
            first_checked_epoch=chosen.min_epochs,
            stop_after=chosen.patience,
        )


class Bigcn(BidirectionalModel[BigcnSettings]):
    def build_network(self) -> BigcnNetwork:
        return BigcnNetwork(self.settings, len(self.features.words), len(self.task.labels))
