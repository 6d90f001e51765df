"""The contract, met for any torch network: a subclass says what to read, what to build and how to train."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Floats, Ints
from rumorray.data.corpus import Corpus
from rumorray.evaluation import metrics
from rumorray.models.contract import Model, SettingsT
from rumorray.models.state import load_state, save_state
from rumorray.training import loop
from rumorray.training.context import Context
from rumorray.training.recipe import Recipe
from rumorray.training.upload import upload

FeaturesT = TypeVar("FeaturesT")

# From thread numbers to the network's input for those threads. Its tensors reach the network on its device.
Batcher = Callable[[Ints], Any]


class NetworkModel(Model[SettingsT], Generic[SettingsT, FeaturesT]):
    """`features` is what is learned from train before any weight: a dataclass of vocabularies and the like."""

    features_type: type[FeaturesT]
    scoring_batch_size = 256
    shares_batches = True

    features: FeaturesT
    network: nn.Module
    device = "cpu"

    @abstractmethod
    def learn_features(self, train: Corpus, context: Context) -> FeaturesT:
        """The result serves every seed, so it must not depend on `context.seed`."""

    @abstractmethod
    def encode(self, threads: Corpus) -> Batcher:
        """Prepare the threads once, for all epochs and seeds."""

    @abstractmethod
    def build_network(self) -> nn.Module:
        """A new network from a batch to a row of logits for each thread."""

    @abstractmethod
    def recipe(self) -> Recipe: ...

    def load_pretrained(self, context: Context) -> None:
        """Replace some of the new network's random weights, before it is trained."""

    def loss(self, batch: Any, targets: Tensor) -> Tensor:
        return F.cross_entropy(self.network(batch), targets)

    def epoch_batches(self, train: Corpus, rng: np.random.Generator) -> list[Ints]:
        return loop.shuffled_batches(len(train), self.recipe().batch_size, rng)

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        identity = type(self), self.settings.model_dump_json(), self.task, tuple(context.inputs.items())
        self.features = train.cached(identity, lambda: self.learn_features(train, context))
        torch.manual_seed(context.seed)
        self.network = self.build_network()
        self.load_pretrained(context)
        self._move_to(context.device)
        batcher, targets = self._batcher(train), torch.tensor(train.targets)
        objective = loop.Objective(
            batches=lambda rng: self.epoch_batches(train, rng),
            loss=lambda rows: self.loss(*upload((batcher(rows), targets[torch.from_numpy(rows)]), self.device)),
            dev_score=lambda: self._dev_score(dev),
        )
        recipe = replace(self.recipe(), epochs=context.epochs, keep="last") if context.epochs else self.recipe()
        loop.train(self.network, objective, recipe, context)

    @property
    def repeats_from_epochs(self) -> bool:
        return not self.recipe().halve_after

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        return self._logits(unlabelled).softmax(dim=1).numpy()

    def save(self, folder: Path) -> None:
        save_state(self.features, folder)
        save_model(self.network, str(folder / "weights.safetensors"))

    def load(self, folder: Path, device: str = "cpu") -> None:
        self.features = load_state(self.features_type, folder)
        self.network = self.build_network()
        load_model(self.network, folder / "weights.safetensors")
        self._move_to(device)

    def _move_to(self, device: str) -> None:
        self.device = device
        self.network.to(device)

    def _batcher(self, threads: Corpus) -> Batcher:
        # The entry holds the features, so that their id is not given to another object meanwhile.
        return threads.cached((id(self.features), self.device), lambda: (self.features, self.encode(threads)))[1]

    @torch.no_grad()
    def _logits(self, threads: Corpus) -> Tensor:
        if not len(threads):
            return torch.empty(0, len(self.task.labels))
        self.network.eval()
        batcher, size = self._batcher(threads), self.scoring_batch_size
        batches = np.split(np.arange(len(threads)), range(size, len(threads), size))
        return torch.cat([self.network(upload(batcher(rows), self.device)) for rows in batches]).float().cpu()

    def _dev_score(self, dev: Corpus) -> float:
        logits, keep = self._logits(dev.cached(Corpus.unlabelled, dev.unlabelled)), self.recipe().keep
        if keep == "dev_loss":
            return -F.cross_entropy(logits, torch.tensor(dev.targets)).item()
        counts = metrics.confusion(dev.targets, logits.argmax(dim=1).numpy(), len(self.task.labels))
        return float((metrics.ACCURACY if keep == "dev_accuracy" else metrics.MACRO_F1).of_confusion(counts))
