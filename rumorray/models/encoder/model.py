"""Fine-tuning a pretrained encoder on each thread's source text."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from rumorray.data.arrays import Floats, Ints, Ragged
from rumorray.data.claim_text import clean_claim
from rumorray.data.corpus import Corpus
from rumorray.models.encoder.loading import save_encoder
from rumorray.models.encoder.network import Encoder, new_linear
from rumorray.models.encoder.packed import PackedEncoder, open_encoder
from rumorray.models.encoder.pretrained import locate
from rumorray.models.encoder.spec import EncoderSettings
from rumorray.models.network import Batcher, FeaturesT, NetworkModel
from rumorray.models.state import load_state, save_state
from rumorray.training.allocator import keeping_freed_memory
from rumorray.training.context import Context
from rumorray.training.recipe import Recipe

EncoderSettingsT = TypeVar("EncoderSettingsT", bound=EncoderSettings)

_BATCHES_SORTED_TOGETHER = 8


class Classifier(nn.Module):
    """A head on an encoder's vectors, and on whatever else the batch holds."""

    def __init__(self, encoder: Encoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, batch: tuple[Any, ...]) -> Tensor:
        tokens, *rest = batch
        logits: Tensor = self.head(self.encoder(tokens), *rest)
        return logits

    def additions(self) -> nn.Module:
        """The weights that are not the pretrained model's."""
        return nn.ModuleDict({"head": self.head, "pooler": self.encoder.new_pooler or nn.Identity()})


class EncoderModel(NetworkModel[EncoderSettingsT, FeaturesT]):
    """A subclass gives the head. A saved model holds the tuned encoder as an ordinary Hugging Face folder."""

    scoring_batch_size = 2048  # which the encoder divides further

    network: Classifier
    encoder: Encoder
    _train_lengths: Ints

    @property
    def precision(self) -> str:
        return self.encoder.precision

    @abstractmethod
    def build_head(self) -> nn.Module: ...

    def build_network(self) -> Classifier:
        return Classifier(self.encoder, self.build_head())

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            schedule="linear",
            weight_decay=chosen.weight_decay,
            decoupled_decay=True,
            clip_norm=1.0,
            keep="dev_macro_f1" if chosen.epochs > 1 else "last",
        )

    def epoch_batches(self, train: Corpus, rng: np.random.Generator) -> list[Ints]:
        """An encoder that pads gets texts of like length together."""
        batches = super().epoch_batches(train, rng)
        if isinstance(self.encoder, PackedEncoder):
            return batches
        rows, size = np.concatenate(batches), self.settings.batch_size
        pools = np.arange(len(rows)) // (size * _BATCHES_SORTED_TOGETHER)
        grouped = np.split(rows[np.lexsort((self._train_lengths[rows], pools))], range(size, len(rows), size))
        return [grouped[number] for number in rng.permutation(len(grouped))]

    def tokens(self, threads: Corpus) -> Ragged:
        texts = threads.source_column("text").fill_null("").to_pylist()
        cleaned = list(map(clean_claim, texts)) if self.settings.clean_text else texts
        return self.encoder.tokenize(cleaned, self.settings.max_tokens)

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        torch.manual_seed(context.seed)  # for a pooler that the pretrained model lacks
        folder = locate(context.inputs["encoder"], context.home)
        self.encoder = open_encoder(folder, self.settings.encoder, self.settings.precision)
        tokens = self.tokens(train)
        self._train_lengths = tokens.lengths
        with self.encoder.training_on(tokens.values):
            super().fit(train, dev, context)

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        with keeping_freed_memory():
            return super().predict_proba(unlabelled)

    def save(self, folder: Path) -> None:
        save_state(self.features, folder)
        save_model(self.network.additions(), str(folder / "head.safetensors"))
        save_encoder(self.encoder.transformer, self.encoder.tokenizer, folder / "encoder")

    def load(self, folder: Path, device: str = "cpu") -> None:
        self.features = load_state(self.features_type, folder)
        self.encoder = open_encoder(folder / "encoder", str(folder / "encoder"), self.settings.precision)
        self.network = self.build_network()
        load_model(self.network.additions(), folder / "head.safetensors")
        self._move_to(device)


@dataclass(frozen=True)
class NoFeatures:
    """The tokenizer comes with the encoder, so nothing is learned before the weights."""


class FineTuned(EncoderModel[EncoderSettings, NoFeatures]):
    features_type = NoFeatures

    def learn_features(self, train: Corpus, context: Context) -> NoFeatures:
        return NoFeatures()

    def encode(self, threads: Corpus) -> Batcher:
        tokens = self.tokens(threads)
        return lambda rows: (tokens.take(rows),)

    def build_head(self) -> nn.Module:
        return nn.Sequential(nn.Dropout(self.settings.dropout), new_linear(self.encoder.width, len(self.task.labels)))
