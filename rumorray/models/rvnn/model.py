"""TD-RvNN: each post's state follows from its words and its parent's state, and the leaves describe the thread."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.corpus import Corpus
from rumorray.models.network import Batcher, NetworkModel
from rumorray.models.rvnn.levels import Levels
from rumorray.models.rvnn.spec import RvnnSettings
from rumorray.models.rvnn.tree_gru import tree_gru
from rumorray.training.batches import ThreadBatcher, Vocabularies
from rumorray.training.context import Context
from rumorray.training.recipe import Recipe
from rumorray.training.sparse import sparse_matmul

_MAX_MODE = 2  # of `torch.embedding_bag`


class RvnnNetwork(nn.Module):
    def __init__(self, words: int, size: int, classes: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.1 * torch.randn(words, size))
        self.weight = nn.Parameter(0.1 * torch.randn(size, 3 * size))
        self.recurrent = nn.Parameter(0.1 * torch.randn(size, 3 * size))
        self.bias = nn.Parameter(torch.zeros(3 * size))
        self.classify = nn.Linear(size, classes)
        nn.init.normal_(self.classify.weight, std=0.1)
        nn.init.zeros_(self.classify.bias)

    def forward(self, levels: Levels) -> Tensor:
        states = tree_gru(sparse_matmul(levels.counts, self.vectors), self.weight, self.bias, self.recurrent, levels)
        logits: Tensor = self.classify(_maxima(states, levels.leaves, levels.first_leaves))
        return logits


def _maxima(states: Tensor, rows: Tensor, starts: Tensor) -> Tensor:
    """The element-wise maximum over each group of rows. Torch's own backward pass takes a column at a time."""
    *_, winners = torch.embedding_bag(states.detach(), rows, starts, False, _MAX_MODE)
    return states.gather(0, winners)


class TdRvnn(NetworkModel[RvnnSettings, Vocabularies]):
    features_type = Vocabularies

    def learn_features(self, train: Corpus, context: Context) -> Vocabularies:
        return Vocabularies.learn(train, words=self.settings.vocabulary_size)

    def encode(self, threads: Corpus) -> Batcher:
        batcher = ThreadBatcher(threads.conversation, self.features)
        return lambda rows: Levels.of(batcher(rows))

    def build_network(self) -> RvnnNetwork:
        return RvnnNetwork(len(self.features.words), self.settings.hidden_size, len(self.task.labels))

    def loss(self, batch: Levels, targets: Tensor) -> Tensor:
        """The squared error of the probabilities, as published."""
        errors: Tensor = self.network(batch).softmax(dim=1) - F.one_hot(targets, len(self.task.labels))
        return errors.square().sum(dim=1).mean()

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            weight_decay=chosen.weight_decay,
            clip_norm=5.0,
            keep="dev_accuracy",
            first_checked_epoch=chosen.min_epochs,
            stop_after=chosen.patience,
        )
