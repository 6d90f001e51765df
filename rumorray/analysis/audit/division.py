"""Which threads are in which part. Unlike a training split, it keeps unlabelled rows and dev rows that leak."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rumorray.choices import SplitKind
from rumorray.data.arrays import Ints, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.schema import STRING
from rumorray.data.splits import TEST_PARTS, default_split, scored_parts, split, split_obstacle
from rumorray.errors import UserError

_PARTS = ("train", "dev", *TEST_PARTS)
# A held-out part, and one that a model learns or chooses by. The worst leak comes first.
_LEAKS = (*((held_out, seen) for seen in ("train", "dev") for held_out in TEST_PARTS), ("test", "dev_test"))

Parts = dict[str, Ints]


@dataclass(frozen=True, eq=False)
class Division:
    kind: SplitKind | None
    folds: list[Parts]
    # What probes train and are scored on, in each fold. All of these threads are labelled.
    trials: list[tuple[Ints, Ints]]
    scored_part: str = "test"
    is_probed: bool = True  # whether `trials` are of these folds, and not of a stand-in
    notes: tuple[str, ...] = ()

    def pairs(self) -> dict[tuple[str, str], list[tuple[Ints, Ints]]]:
        """The threads, in each fold, of each two parts that should have nothing in common."""
        return {
            (held_out, seen): [(fold[held_out], fold[seen]) for fold in self.folds]
            for held_out, seen in (*_LEAKS, ("dev", "train"))
            if self.folds and {held_out, seen} <= self.folds[0].keys()
        }

    def threads_in(self, part: str) -> Ints:
        """Over all folds."""
        return np.concatenate([np.arange(0), *(fold[part] for fold in self.folds if part in fold)])


def divide(corpus: Corpus, info: DatasetInfo, kind: SplitKind | None, seed: int) -> Division:
    """With no `kind`, the published parts if there are any, else the split that a job would use."""
    if kind in (None, "published") and "train" in (parts := _published(corpus)) and len(parts) > 1:
        if not split_obstacle(info, "published"):
            scored = scored_parts(info, "published")[0]
            train, test = (rows[corpus.targets[rows] >= 0] for rows in (parts["train"], parts[scored]))
            return Division("published", [parts], [(train, test)], scored)
        drawn = _usual(corpus, info, seed)
        note = f"The published parts have no labelled test rows, so the probes use the `{drawn.kind}` split."
        notes = (note,) if drawn.kind else drawn.notes
        return Division("published", [parts], drawn.trials, is_probed=False, notes=notes)
    if kind is None:
        return _usual(corpus, info, seed)
    if obstacle := split_obstacle(info, kind):
        raise UserError(f"Cannot audit the `{kind}` split: {obstacle}. Choose another, or leave it to the default.")
    return _drawn(corpus, kind, seed)


def _published(corpus: Corpus) -> Parts:
    numbers = positions_in(corpus.source_column("split"), pa.array(_PARTS, STRING))
    return {part: rows for number, part in enumerate(_PARTS) if len(rows := np.flatnonzero(numbers == number))}


def _usual(corpus: Corpus, info: DatasetInfo, seed: int) -> Division:
    kinds: tuple[SplitKind, ...] = (default_split(info), "mixed")
    for kind in kinds:
        if not (obstacle := split_obstacle(info, kind)):
            return _drawn(corpus, kind, seed)
    return Division(None, [], [], notes=(f"No probe was run: {obstacle}.",))


def _drawn(corpus: Corpus, kind: SplitKind, seed: int) -> Division:
    # Splitting copies the threads, and needs no more of them than this.
    sources = corpus.posts.select(["id", "kind", "label", "event", "time"]).take(corpus.starts)
    ids = corpus.source_column("id")
    folds = [
        {
            name: positions_in(part.source_column("id"), ids)
            for name, part in {"train": fold.train, "dev": fold.dev, **fold.tests}.items()
        }
        for fold in split(Corpus(sources, corpus.labels), kind, seed)
    ]
    return Division(kind, folds, [(fold["train"], fold["test"]) for fold in folds])
