"""A pretrained encoder that is never trained, so that a text's vector serves every fit that comes after."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import torch

from rumorray.data.arrays import Floats, Ints
from rumorray.data.cache import Cache
from rumorray.data.schema import STRING
from rumorray.models.best.backbone import Backbone
from rumorray.models.encoder.loading import load_encoder, save_encoder
from rumorray.models.encoder.network import Encoder
from rumorray.models.encoder.pretrained import locate
from rumorray.progress import progress
from rumorray.training.context import Context

REVISION = "5d9cf2b4040a0926"  # any new value retires the cached vectors, as a change to their numbers must
_VECTORS = pa.schema({"vector": pa.large_binary()})  # float32
_TEXTS_AT_ONCE = 2048  # and so the most that an interruption loses
_TOKENS_IN_BATCH = {"cpu": 1024, "cuda": 16_384}  # on a CPU, few enough to stay in its caches


@dataclass(frozen=True)
class FrozenEncoder:
    open: Callable[[], Encoder]  # which takes seconds, and is spared where the cache has every text
    max_tokens: int
    cache: Cache | None

    @classmethod
    def pretrained(cls, backbone: Backbone, context: Context) -> Self:
        version = context.inputs["encoder"]
        name = _digest(repr((version, backbone.layers, backbone.max_tokens, REVISION)))
        cache = Cache(context.home / "cache" / "embeddings" / name, _VECTORS)
        opener = partial(_shared, locate(version, context.home), backbone, context.device)
        return cls(opener, backbone.max_tokens, cache)

    @classmethod
    def load(cls, folder: Path, backbone: Backbone, device: str) -> Self:
        """What a saved model scores is not cached: a feed is seldom scored twice, and its posts are the user's."""
        encoder = Encoder(*load_encoder(folder, str(folder)), "float32").to(device).eval()
        return cls(lambda: encoder, backbone.max_tokens, None)

    def save(self, folder: Path) -> None:
        save_encoder(self.open().transformer, self.open().tokenizer, folder)

    def embed(self, texts: pa.Array) -> Floats:
        """A row for each of one or more texts: the mean of its tokens' states."""
        distinct = texts.dictionary_encode()
        listed = distinct.dictionary.to_pylist()
        if self.cache:
            vectors = self._through(self.cache, listed)
        else:
            vectors = np.concatenate([self._computed(listed[chunk]) for chunk in _chunks(len(listed))])
        rows: Floats = vectors[distinct.indices.to_numpy()]
        return rows

    def _through(self, cache: Cache, texts: list[str]) -> Floats:
        keys = pa.array(map(_digest, texts), STRING)
        vectors = cache.lookup(keys)["vector"].to_pylist()
        missing = [place for place, vector in enumerate(vectors) if vector is None]
        with progress("Encoding posts", len(missing)) as advance:
            for places in (missing[chunk] for chunk in _chunks(len(missing))):
                computed = [row.tobytes() for row in self._computed([texts[place] for place in places], advance)]
                cache.add(pa.table({"key": keys.take(places), "vector": computed}))
                for place, vector in zip(places, computed, strict=True):
                    vectors[place] = vector
        return np.frombuffer(b"".join(vectors), np.float32).reshape(len(texts), -1)

    @torch.inference_mode()
    def _computed(self, texts: list[str], advance: Callable[[int], None] = lambda texts: None) -> Floats:
        encoder = self.open()
        tokens = encoder.tokenize(texts, self.max_tokens)
        vectors = np.empty((len(texts), encoder.width), np.float32)
        for rows in _like_lengths(tokens.lengths, _TOKENS_IN_BATCH[encoder.transformer.device.type]):
            vectors[rows] = encoder.mean_states(tokens.take(rows)).cpu().numpy()
            advance(len(rows))
        return vectors


@lru_cache(maxsize=1)
def _shared(folder: Path, backbone: Backbone, device: str) -> Encoder:
    return Encoder(*load_encoder(folder, backbone.name, backbone.layers), "float32").to(device).eval()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + _TEXTS_AT_ONCE) for start in range(0, count, _TEXTS_AT_ONCE))


def _like_lengths(lengths: Ints, tokens: int) -> list[Ints]:
    """Batches of about that many tokens, which need next to no padding."""
    order = np.argsort(lengths, kind="stable")
    return list(np.split(order, 1 + np.flatnonzero(np.diff(lengths[order].cumsum() // tokens))))
