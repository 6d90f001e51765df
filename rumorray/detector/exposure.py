"""Which threads a saved model learned from, and what it predicted for those held out. It holds hashes, not posts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Ints, Mask, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.growing import PARTS, TEST, digests, parts_in, with_parts
from rumorray.data.importing.values import wording_of
from rumorray.data.splits import Fold
from rumorray.detector.held_out import HeldOut
from rumorray.models.state import Array, load_state, save_state

_FOLDER = "exposure"


@dataclass(frozen=True, eq=False)
class Exposure:
    """A row for each labelled thread of the dataset."""

    keys: Array  # of its id and text together
    texts: Array
    parts: Array  # a place in PARTS, or -1; of the first fold
    learned: Array  # whether it had a part in training or choosing the model that was saved
    # The held-out answers, which a refit cannot give again.
    answered: Array  # their rows
    predicted: Array
    probabilities: Array

    @classmethod
    def of(cls, corpus: Corpus, fold: Fold, refitted: bool, held_out: HeldOut | None) -> Self:
        labelled = corpus.where(corpus.targets >= 0)
        keys, parts = _keys(labelled), positions_in(parts_in(fold, labelled), PARTS)
        known = keys, _texts(labelled), parts.astype(np.int8), np.isin(parts, (-1, TEST), invert=True) | refitted
        if not held_out:
            return cls(*known, np.empty(0, int), np.empty(0, int), np.empty((0, len(corpus.labels))))
        answers = held_out.predictions
        return cls(*known, _places(_keys(held_out.threads), keys), answers.predicted, answers.probabilities)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        return load_state(cls, folder / _FOLDER) if (folder / _FOLDER).is_dir() else None

    def write(self, folder: Path) -> None:
        (folder / _FOLDER).mkdir()
        save_state(self, folder / _FOLDER)

    def has_learned(self, threads: Corpus) -> Mask:
        """Under any id."""
        return np.isin(_texts(threads), self.texts[self.learned])

    def answers_for(self, threads: Corpus) -> Ints:
        """Each thread's row among the held-out answers, or -1."""
        return _places(_keys(threads), self.keys[self.answered])

    def continued(self, corpus: Corpus, *, by_event: bool) -> Fold | None:
        """The fold in which the threads keep their parts, unless most of them are gone."""
        labelled = corpus.where(corpus.targets >= 0)
        parts = np.append(self.parts, -1)[_places(_keys(labelled), self.keys)]
        if 2 * (parts >= 0).sum() < len(self.keys):
            return None
        if by_event:  # an event that has come to span parts takes the first of them
            firsts = np.full(len(labelled), TEST)
            np.minimum.at(firsts, labelled.events[parts >= 0], parts[parts >= 0])
            parts = np.where(parts >= 0, firsts[labelled.events], -1)
        divided = with_parts(labelled, PARTS.take(pa.array(parts, mask=parts < 0)), by_event=by_event)
        parts = positions_in(divided.source_column("split"), PARTS)
        train, dev, test = (labelled.where(parts == number) for number in range(len(PARTS)))
        return Fold(train, dev, {"test": test}) if len(train) and len(dev) and len(test) else None


def _texts(threads: Corpus) -> Ints:
    return digests(wording_of(threads.posts.take(threads.starts)))


def _keys(threads: Corpus) -> Ints:
    return threads.cached(_keys, lambda: _texts(threads) * np.uint64(3) + digests(threads.source_column("id")))


def _places(keys: Ints, known: Ints) -> Ints:
    return positions_in(pa.array(keys), pa.array(known))
