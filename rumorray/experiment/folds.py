"""From a choice of data to its threads."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import CROSS_VALIDATIONS, SplitKind, TransferRule
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, dataset_file, read_corpus
from rumorray.data.related import with_related
from rumorray.data.schema import SOURCE
from rumorray.data.splits import Fold, Folds, split, split_obstacle, transfer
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
    transfer_removes: TransferRule = "stories"
    augment: str | None = None  # the digest of further training threads
    folds: str = ""  # the digest of the ids in each part of each fold, once they are `drawn`
    first_folds: str = ""  # that for split seed 0, by which one draw shows whether the way of splitting has changed
    related: tuple[DatasetInfo, ...] = ()

    @classmethod
    def of_result(cls, row: Mapping[str, Any], train: DatasetInfo, test: DatasetInfo, needs_dev: bool) -> Self:
        removes = json.loads(row["overrides"]).get("transfer_removes", "stories")
        return cls(train, test, row["split"], row["split_seed"], needs_dev, removes)

    @property
    def is_transfer(self) -> bool:
        return self.train != self.test

    @property
    def obstacle(self) -> str | None:
        """Why the datasets cannot be used in this way, if they cannot."""
        if found := split_obstacle(self.train, self.split) or split_obstacle(self.test, self.split):
            return found
        if self.is_transfer and self.split in CROSS_VALIDATIONS:
            return "transfer needs a split with one test part"
        if set(self.train.labels) != set(self.test.labels):
            return f"{self.train.name} and {self.test.name} have different labels"
        return None

    def __hash__(self) -> int:
        return hash((self.train.digest, self.test.digest, self.split, self.split_seed))


class Draw(NamedTuple):
    digest: str  # of the ids in each part of each fold; empty if the data cannot be split that way
    fold_names: list[str]  # each a digest of the fold's test ids


def drawn(data: DataChoice, home: Location) -> DataChoice:
    return replace(data, folds=draw(data, home).digest, first_folds=draw(replace(data, split_seed=0), home).digest)


def draw(data: DataChoice, home: Location) -> Draw:
    """It takes only a few columns of the source posts."""
    return _draw(replace(data, augment=None, folds="", first_folds="", related=()), home)


@lru_cache(maxsize=1024)
def _draw(data: DataChoice, home: Location) -> Draw:
    def sources(home: Location, info: DatasetInfo) -> Corpus:
        return Corpus(_source_posts(home, info.name, info.digest, data.is_transfer), info.labels)

    try:
        folds = list(_divided(data, home, sources))
    except UserError:  # each fit then fails with the reason
        return Draw("", [])
    parts = (part for fold in folds for part in {"train": fold.train, "dev": fold.dev, **fold.tests}.items())
    return Draw(_digest(parts), [f"fold-{_digest(fold.tests.items())[:10]}" for fold in folds])


@lru_cache(maxsize=2)
def folds_of(data: DataChoice, home: Location) -> Sequence[Fold]:
    """Kept between packs, and with them what models have derived from the threads."""
    plain = _divided(data, home, read_corpus)
    if draw(data, home).digest != data.folds:
        raise UserError("The worker splits the data otherwise than the job was planned with. Give all one version.")
    if data.augment is None and not data.related:
        return plain
    return Folds([partial(lambda number: extended(plain[number], data, home), each) for each in range(len(plain))])


def extended(fold: Fold, data: DataChoice, home: Location) -> Fold:
    """With the threads that `augment` and related datasets add to its training part."""
    if data.augment:
        fold = replace(fold, train=augmented(fold.train, data.augment, home, [fold.dev, *fold.tests.values()]))
    others = [read_corpus(home, each) for each in data.related]
    return with_related(fold, others, is_published=data.split == "published") if others else fold


def _divided(data: DataChoice, home: Location, read: Callable[[Location, DatasetInfo], Corpus]) -> Sequence[Fold]:
    if not data.is_transfer:
        return split(read(home, data.train), data.split, data.split_seed, needs_dev=data.needs_dev)
    [source], [target] = (
        split(read(home, info), data.split, data.split_seed, needs_dev=False) for info in (data.train, data.test)
    )
    return [transfer(source, target, data.split_seed, removes=data.transfer_removes, needs_dev=data.needs_dev)]


@lru_cache(maxsize=8)
def _source_posts(home: Location, name: str, digest: str, with_text: bool) -> pa.Table:
    """Kept by `digest`, so that all the draws of a dataset read it once."""
    with dataset_file(home, name).open_parquet() as parquet:
        posts = parquet.read(["id", "kind", "label", "event", "time", "split", *["text", "bag"] * with_text])
    return posts.filter(pc.field("kind") == SOURCE).combine_chunks()


def _digest(parts: Iterable[tuple[str, Corpus]]) -> str:
    ids = [(name, threads.source_column("id").to_pylist()) for name, threads in parts]
    return hashlib.sha256(ascii(ids).encode()).hexdigest()[:24]
