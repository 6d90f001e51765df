"""A network that reads a frozen encoder's vector for each post, as `ThreadBatch.vectors`."""

from pathlib import Path
from typing import Annotated, TypeVar

import pyarrow as pa
import torch
from pydantic import Field, PositiveInt

from rumorray.data.arrays import Floats
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.models.encoder import frozen
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.precision import Precision
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.network import Batcher, NetworkModel
from rumorray.models.spec import ModelSpec, Settings
from rumorray.storage import Location
from rumorray.training.batches import ThreadBatcher, Vocabularies
from rumorray.training.context import Context


class VectorSettings(Settings):
    # A name on the Hugging Face Hub, NAME@REVISION, or a folder.
    encoder: Annotated[str, Field(min_length=1)] = "sentence-transformers/all-MiniLM-L6-v2"
    encoder_layers: PositiveInt | None = None  # the first so many, or all
    max_tokens: Annotated[int, Field(ge=4)] = 128
    precision: Precision = "auto"

    @property
    def backbone(self) -> Backbone:
        return Backbone(self.encoder, self.encoder_layers, self.max_tokens)

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        return {"encoder": obtain(self.encoder, home), "vectors_revision": frozen.REVISION}


VectorSettingsT = TypeVar("VectorSettingsT", bound=VectorSettings)


class VectorModel(NetworkModel[VectorSettingsT, Vocabularies]):
    """A subclass gives the network and the recipe. A saved model holds a copy of the encoder."""

    spec = ModelSpec(VectorSettings())
    features_type = Vocabularies

    encoder: frozen.FrozenEncoder

    @property
    def vector_size(self) -> int:
        return int(self.embed(pa.array([""])).shape[1])

    @property
    def precision(self) -> str:
        return self.encoder.precision

    def embed(self, texts: pa.Array) -> Floats:
        # Opening an encoder draws random numbers, and a fit must not depend on whether the cache spared it that.
        with torch.random.fork_rng(devices=[]):
            return self.encoder.embed(texts)

    def learn_features(self, train: Corpus, context: Context) -> Vocabularies:
        return Vocabularies.learn(train)

    def encode(self, threads: Corpus) -> Batcher:
        return ThreadBatcher(threads.conversation, self.features, self.embed)

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        self.encoder = frozen.FrozenEncoder.pretrained(self.settings.backbone, self.settings.precision, context)
        super().fit(train, dev, context)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.encoder.save(folder / "encoder")

    def load(self, folder: Path, device: str = "cpu") -> None:
        chosen = self.settings
        self.encoder = frozen.FrozenEncoder.load(folder / "encoder", chosen.max_tokens, chosen.precision, device)
        super().load(folder, device)
