"""Two models that read nothing, as floors for the rest."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rumorray.data.arrays import Floats
from rumorray.data.corpus import Corpus
from rumorray.models.contract import Model
from rumorray.models.spec import ModelSpec, Resources, Settings
from rumorray.models.state import load_state, save_state
from rumorray.training.context import Context


@dataclass(frozen=True)
class _Learned:
    shares: list[float]
    seed: int


class Majority(Model[Settings]):
    """Gives every thread the classes' shares of the training threads."""

    spec = ModelSpec(ignores=frozenset({"history", "deadline", "dev"}), resources=Resources(seconds=0.01))

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        counts = np.bincount(train.targets, minlength=len(self.task.labels))
        self.learned = _Learned((counts / len(train)).tolist(), context.seed)

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        return np.tile(self.learned.shares, (len(unlabelled), 1))

    def save(self, folder: Path) -> None:
        save_state(self.learned, folder)

    def load(self, folder: Path, device: str = "cpu") -> None:
        self.learned = load_state(_Learned, folder)


class Random(Majority):
    """Picks a class uniformly. A hash of the text stands in for a draw, so other threads cannot affect it."""

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        texts = unlabelled.source_column("text").to_pylist()
        bags = unlabelled.source_column("bag").to_pylist()
        hashes = (hashlib.sha256(repr((self.learned.seed, *post)).encode()) for post in zip(texts, bags, strict=True))
        classes = len(self.task.labels)
        return np.eye(classes)[[int(digest.hexdigest(), 16) % classes for digest in hashes]]
