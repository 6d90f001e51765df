"""A saved model's answers for a few invented threads, which tie it to code and libraries that give them again."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rumorray.data.corpus import Corpus
from rumorray.data.schema import FEATURE_PREFIX, REPLY, SOURCE, posts_table
from rumorray.detector.features import FEATURE_TYPES
from rumorray.detector.manifest import Manifest
from rumorray.evaluation.predictions import checked_probabilities
from rumorray.models.contract import Model

_TOLERANCE, _REDUCED_TOLERANCE = 0.01, 0.15  # for other hardware: in float32, and in fewer digits
_THREADS, _POSTS, _WORDS, _COMMONEST = 8, 3, 10, 300


@dataclass(frozen=True)
class Reference:
    texts: list[str]  # common training words at random, so that no real post is given away
    probabilities: list[list[float]]
    precision: str

    @classmethod
    def of(cls, model: Model[Any], manifest: Manifest, words: list[str]) -> Self:
        drawn = np.random.default_rng(0).choice(words[:_COMMONEST] or ["word"], (_THREADS * _POSTS, _WORDS))
        texts = [" ".join(row) for row in drawn]
        return cls(texts, checked_probabilities(model, _threads(texts, manifest)).tolist(), model.precision)

    def holds_for(self, model: Model[Any], manifest: Manifest) -> bool:
        found = checked_probabilities(model, _threads(self.texts, manifest))
        tolerance = _TOLERANCE if self.precision == model.precision == "float32" else _REDUCED_TOLERANCE
        return np.allclose(found, self.probabilities, rtol=0, atol=tolerance)


def _threads(texts: list[str], manifest: Manifest) -> Corpus:
    """Chains of a source and its replies, a minute apart."""
    numbers = np.arange(len(texts))
    ids, is_source = numbers.astype(str), numbers % _POSTS == 0
    columns = {"id": ids, "parent_id": pa.array(np.roll(ids, 1), mask=is_source), "publisher": ids, "text": texts}
    columns |= {"kind": np.where(is_source, SOURCE, REPLY), "time": (60_000 * numbers).tolist()}
    for name, kind in manifest.features.items():
        columns[FEATURE_PREFIX + name] = pa.array(numbers if kind == "number" else numbers % 2).cast(
            FEATURE_TYPES[kind]
        )
    return Corpus.from_posts(posts_table(columns), manifest.labels)
