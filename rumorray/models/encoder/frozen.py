"""A pretrained encoder that is never trained, so that a text's vector serves every fit that comes after."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import torch

from rumorray.data.arrays import Floats
from rumorray.data.cache import Cache
from rumorray.data.schema import STRING
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.loading import save_encoder
from rumorray.models.encoder.network import Encoder
from rumorray.models.encoder.packed import open_encoder
from rumorray.models.encoder.precision import Precision, resolved
from rumorray.models.encoder.pretrained import locate
from rumorray.progress import Estimate, progress
from rumorray.training.allocator import keeping_freed_memory
from rumorray.training.context import Context

REVISION = "5d9cf2b4040a0926"  # any new value retires the cached vectors, as a change to their numbers must
VECTORS = pa.schema({"vector": pa.large_binary()})  # float32
_TEXTS_AT_ONCE = 512  # and so the most that an interruption loses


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
        return cls(opener, backbone.max_tokens, precision, Cache(folder, VECTORS))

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
        vectors = self._through(self.cache, listed) if self.cache else self._computed(listed)
        rows: Floats = vectors[distinct.indices.to_numpy()]
        return rows

    def _through(self, cache: Cache, texts: list[str]) -> Floats:
        keys = pa.array(map(digest, texts), STRING)
        vectors = cache.lookup(keys)["vector"].to_pylist()
        missing = [place for place, vector in enumerate(vectors) if vector is None]
        estimate = Estimate(f"Encoding {len(missing):,} posts")
        with progress("Encoding posts", len(missing)) as advance:
            for chunk in _chunks(len(missing)):
                places = missing[chunk]
                computed = [row.tobytes() for row in self._computed([texts[place] for place in places])]
                advance(len(places))
                estimate.reached(chunk.stop / len(missing))
                cache.add(pa.table({"key": keys.take(places), "vector": computed}))
                for place, vector in zip(places, computed, strict=True):
                    vectors[place] = vector
        return np.frombuffer(b"".join(vectors), np.float32).reshape(len(texts), -1)

    @torch.no_grad()
    @keeping_freed_memory()
    def _computed(self, texts: list[str]) -> Floats:
        return self.open().embed(self.open().tokenize(texts, self.max_tokens)).cpu().numpy()


@lru_cache(maxsize=1)
def _shared(folder: Path, backbone: Backbone, precision: Precision, device: str) -> Encoder:
    return open_encoder(folder, backbone.name, precision, backbone.layers).to(device).eval()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _chunks(count: int) -> Iterator[slice]:
    """The first are small, so that the pace is soon known."""
    ends = [0, *(end for end in (32, 128, *range(_TEXTS_AT_ONCE, count, _TEXTS_AT_ONCE)) if end < count), count]
    return (slice(*each) for each in pairwise(ends) if count)
