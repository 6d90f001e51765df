"""A pretrained encoder that is never trained, so that a text's vector serves every fit that comes after."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import pyarrow as pa
import torch

from rumorray.data.arrays import Floats
from rumorray.data.cache import Cache
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.loading import save_encoder
from rumorray.models.encoder.network import Encoder
from rumorray.models.encoder.packed import open_encoder
from rumorray.models.encoder.precision import Precision, resolved
from rumorray.models.encoder.pretrained import locate
from rumorray.models.text_cache import ROWS, cached_rows, digest
from rumorray.training.allocator import keeping_freed_memory
from rumorray.training.context import Context

REVISION = "5d9cf2b4040a0926"  # any new value retires the cached vectors, as a change to their numbers must


@dataclass(frozen=True)
class FrozenEncoder:
    open: Callable[[], Encoder]  # which takes seconds, and is spared where the cache has every text
    max_tokens: int
    precision: Precision
    cache: Cache | None

    @classmethod
    def pretrained(cls, backbone: Backbone, precision: Precision, context: Context) -> Self:
        version, precision = context.inputs["encoder"], resolved(precision, context.device)
        name = digest(repr((version, backbone.layers, backbone.max_tokens, REVISION)))
        folder = context.home / "cache" / "embeddings" / (name if precision == "float32" else f"{name}-{precision}")
        opener = partial(_shared, locate(version, context.home), backbone, precision, context.device)
        return cls(opener, backbone.max_tokens, precision, Cache(folder, ROWS))

    @classmethod
    def load(cls, folder: Path, max_tokens: int, precision: Precision, device: str) -> Self:
        """What a saved model scores is not cached: a feed is seldom scored twice, and its posts are the user's."""
        encoder = open_encoder(folder, str(folder), precision).to(device).eval()
        return cls(lambda: encoder, max_tokens, encoder.precision, None)

    def save(self, folder: Path) -> None:
        save_encoder(self.open().transformer, self.open().tokenizer, folder)

    def embed(self, texts: pa.Array) -> Floats:
        """A row for each of one or more texts: the mean of its tokens' states."""
        distinct = texts.dictionary_encode()
        listed = distinct.dictionary.to_pylist()
        vectors = cached_rows(self.cache, listed, self._computed, "Encoding") if self.cache else self._computed(listed)
        rows: Floats = vectors[distinct.indices.to_numpy()]
        return rows

    @torch.no_grad()
    @keeping_freed_memory()
    def _computed(self, texts: list[str]) -> Floats:
        return self.open().embed(self.open().tokenize(texts, self.max_tokens)).cpu().numpy()


@lru_cache(maxsize=1)
def _shared(folder: Path, backbone: Backbone, precision: Precision, device: str) -> Encoder:
    return open_encoder(folder, backbone.name, precision, backbone.layers).to(device).eval()
