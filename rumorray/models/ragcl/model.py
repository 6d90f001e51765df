"""RAGCL: a residual GCN on the reply tree, trained to classify it and to match two thinned views of it.

The published network normalises each post's 5,000 counts, which makes them dense. Here the normalisation is folded
into the first layer's weight.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.corpus import Corpus
from rumorray.models.bigcn.model import glorot
from rumorray.models.network import Batcher, NetworkModel
from rumorray.models.ragcl.spec import RagclSettings
from rumorray.models.ragcl.views import View, augmented, whole
from rumorray.training.batch_norm import BatchNorm
from rumorray.training.batches import ThreadBatch, ThreadBatcher, Vocabularies
from rumorray.training.context import Context
from rumorray.training.products import linear
from rumorray.training.recipe import Recipe
from rumorray.training.sparse import SparseRows, sparse_matmul
from rumorray.training.upload import upload

_FIRST_SHIFT = 1e-4  # of every batch norm


class ResidualConvolution(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.normalise = BatchNorm(size)
        self.weight, self.bias = glorot(size, size, fans=2 * size), nn.Parameter(torch.zeros(size))

    def forward(self, states: Tensor, graph: SparseRows) -> Tensor:
        return states + sparse_matmul(graph, linear(self.normalise(states), self.weight)).add_(self.bias).relu_()


class RagclNetwork(nn.Module):
    def __init__(self, settings: RagclSettings, words: int, classes: int) -> None:
        super().__init__()
        size = settings.hidden_size
        self.normalise_counts, self.words = BatchNorm(words), glorot(words, size, fans=words + size)
        self.convolutions = nn.ModuleList(ResidualConvolution(size) for _ in range(settings.layers))
        self.summarise = nn.Sequential(
            BatchNorm(size), nn.Linear(size, size), nn.ReLU(), BatchNorm(size), nn.Dropout(settings.dropout)
        )
        self.classify = nn.Linear(size, classes)
        self.project = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        for module in self.modules():
            if isinstance(module, BatchNorm):
                nn.init.constant_(module.bias, _FIRST_SHIFT)

    def forward(self, batch: ThreadBatch) -> Tensor:
        logits: Tensor = self.classify(self.represent(batch, [whole(batch)])[0])
        return logits

    def represent(self, batch: ThreadBatch, views: list[View]) -> list[Tensor]:
        """For each view, a vector for each thread."""
        counts, views = upload((SparseRows.of(batch.counts), views), self.words.device)
        all_posts, vectors = self._read(counts), []
        for view in views:
            states = all_posts if view.counts is None else self._read(view.counts)
            for convolution in self.convolutions:
                states = convolution(states, view.graph)
            sums = states.new_zeros(len(batch), states.shape[1]).index_add_(0, view.thread_of, states)
            vectors.append(self.summarise(sums))
        return vectors

    def _read(self, counts: SparseRows) -> Tensor:
        """Batch norm, a linear layer and ReLU."""
        scale, shift = self.normalise_counts.scale_and_shift(counts, rows=len(counts.offsets) - 1)
        return (sparse_matmul(counts, scale[:, None] * self.words) + shift @ self.words).relu_()


def contrastive_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """A thread's first view should be nearer to its own second view than to the other threads'."""
    similarities = F.normalize(first) @ F.normalize(second).T / temperature
    own = torch.eye(len(first), dtype=torch.bool, device=first.device)
    return (similarities.masked_fill(own, -torch.inf).logsumexp(dim=1) - similarities.diagonal()).mean()


class Ragcl(NetworkModel[RagclSettings, Vocabularies]):
    features_type = Vocabularies
    network: RagclNetwork

    def learn_features(self, train: Corpus, context: Context) -> Vocabularies:
        return Vocabularies.learn(train, words=self.settings.vocabulary_size)

    def encode(self, threads: Corpus) -> Batcher:
        return ThreadBatcher(threads.conversation, self.features)

    def build_network(self) -> RagclNetwork:
        return RagclNetwork(self.settings, len(self.features.words), len(self.task.labels))

    def loss(self, batch: ThreadBatch, targets: Tensor) -> Tensor:
        chosen, network = self.settings, self.network
        if not chosen.contrast or len(batch) < 2:
            return super().loss(batch, targets)
        vectors, first, second = network.represent(batch, [whole(batch), *augmented(batch, chosen)])
        contrast = contrastive_loss(network.project(first), network.project(second), chosen.temperature)
        return F.cross_entropy(network.classify(vectors), targets) + chosen.contrast * contrast

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            weight_decay=chosen.weight_decay,
            keep="dev_accuracy",
            first_checked_epoch=chosen.min_epochs,
            stop_after=chosen.patience,
        )
