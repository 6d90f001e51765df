"""Section 6.5: forests that read no text, so that whatever they learn is a cue of how the data was collected."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np

from rumorray.data.arrays import Floats
from rumorray.data.corpus import NO_TIME, Corpus
from rumorray.models.contract import Model
from rumorray.models.forest.spec import ForestSettings
from rumorray.models.forest.trees import Forest
from rumorray.models.state import load_state, save_state
from rumorray.training.context import Context


def interaction_count(threads: Corpus) -> Floats:
    """Replies and reposts."""
    return threads.sizes - 1.0


def time_range(threads: Corpus) -> Floats:
    """Minutes from a thread's earliest post to its latest, among those that have a time."""
    times = np.where(threads.times == NO_TIME, np.nan, threads.times)
    spans: Floats = np.fmax.reduceat(times, threads.starts) - np.fmin.reduceat(times, threads.starts)
    return np.nan_to_num(spans / 60_000)


class _CueForest(Model[ForestSettings]):
    cues: ClassVar[tuple[Callable[[Corpus], Floats], ...]]

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        self.forest = Forest.grow(self._rows(train), train.targets, len(self.task.labels), self.settings, context.seed)

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        return self.forest.probabilities(self._rows(unlabelled))

    def save(self, folder: Path) -> None:
        save_state(self.forest, folder)

    def load(self, folder: Path, device: str = "cpu") -> None:
        self.forest = load_state(Forest, folder)

    def _rows(self, threads: Corpus) -> Floats:
        return np.column_stack([cue(threads) for cue in self.cues])


class CountForest(_CueForest):
    cues = (interaction_count,)


class RangeForest(_CueForest):
    cues = (time_range,)


class CountAndRangeForest(_CueForest):
    cues = (interaction_count, time_range)
