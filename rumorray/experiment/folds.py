"""From a choice of data to its threads."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import pyarrow.compute as pc

from rumorray.choices import SplitKind
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, dataset_file, read_corpus
from rumorray.data.schema import SOURCE
from rumorray.data.splits import Fold, Folds, split, transfer
from rumorray.enrich.augment import augmented
from rumorray.errors import UserError
from rumorray.storage import Location


@dataclass(frozen=True)
class DataChoice:
    """Which threads train and which test."""

    train: DatasetInfo
    test: DatasetInfo
    split: SplitKind
    split_seed: int
    needs_dev: bool
    augment: str | None = None  # the digest of further training threads
    folds: str = ""  # the digest of the ids in each part of each fold, once they are `drawn`

    def __hash__(self) -> int:
        return hash((self.train.digest, self.test.digest, self.split, self.split_seed))


@lru_cache(maxsize=256)
def drawn(data: DataChoice, home: Location) -> DataChoice:
    """With its `folds`, which take only a few columns of the source posts to find."""
    try:
        return replace(data, folds=_digest(_divided(data, home, _read_sources)))
    except UserError:  # each fit then fails with the reason
        return replace(data, folds="")


@lru_cache(maxsize=2)
def folds_of(data: DataChoice, home: Location) -> Sequence[Fold]:
    """Kept between packs, and with them what models have derived from the threads."""
    plain = _divided(data, home, read_corpus)
    if _digest(plain) != data.folds:
        raise UserError("The worker splits the data otherwise than the job was planned with. Give all one version.")
    if (extra := data.augment) is None:
        return plain

    def extended(number: int) -> Fold:
        fold = plain[number]
        return replace(fold, train=augmented(fold.train, extra, home, [fold.dev, *fold.tests.values()]))

    return Folds([partial(extended, number) for number in range(len(plain))])


def _divided(data: DataChoice, home: Location, read: Callable[[Location, DatasetInfo], Corpus]) -> Sequence[Fold]:
    if data.train == data.test:
        return split(read(home, data.train), data.split, data.split_seed, needs_dev=data.needs_dev)
    [source], [target] = (
        split(read(home, info), data.split, data.split_seed, needs_dev=False) for info in (data.train, data.test)
    )
    return [transfer(source, target, data.split_seed, needs_dev=data.needs_dev)]


def _read_sources(home: Location, info: DatasetInfo) -> Corpus:
    with dataset_file(home, info.name).open_parquet() as parquet:
        posts = parquet.read(["id", "kind", "label", "event", "time", "split"])
    return Corpus(posts.filter(pc.field("kind") == SOURCE).combine_chunks(), info.labels)


def _digest(folds: Sequence[Fold]) -> str:
    parts = (part for fold in folds for part in {"train": fold.train, "dev": fold.dev, **fold.tests}.items())
    ids = [(name, threads.source_column("id").to_pylist()) for name, threads in parts]
    return hashlib.sha256(ascii(ids).encode()).hexdigest()[:24]
