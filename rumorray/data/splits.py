"""The ways to divide a corpus into train, dev and test, and transfer between two corpora."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import CROSS_VALIDATIONS, MIXED_SPLITS, SplitKind, TransferRule
from rumorray.data.arrays import Ints, Mask, positions_in
from rumorray.data.corpus import NO_TIME, Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.stories import retelling
from rumorray.data.stratified import stratified_group_split
from rumorray.errors import UserError

TEST_PARTS = ("test", "dev_test")
FOLDS = 5
MOST_EVENTS_LEFT_OUT = 300  # each is a training
_MOST_KEPT_FOLDS = 10
DEV_SHARE = 0.1
_SHARES = (0.675, DEV_SHARE, 0.225)  # a tenth for dev, and the rest 3:1
_SMALLEST_DEV = 0.05  # as a share of the training threads


@dataclass(frozen=True, eq=False)
class Fold:
    """The threads of one training, and the parts on which it is scored."""

    train: Corpus
    dev: Corpus
    tests: dict[str, Corpus]


class Folds(Sequence[Fold]):
    """Each fold is a copy of the corpus, so it is made when asked for. A few are kept, and hundreds are not."""

    def __init__(self, makers: Sequence[Callable[[], Fold]]) -> None:
        self._makers = [cache(make) for make in makers] if len(makers) <= _MOST_KEPT_FOLDS else makers

    def __len__(self) -> int:
        return len(self._makers)

    def __iter__(self) -> Iterator[Fold]:
        return (make() for make in self._makers)

    def __getitem__(self, index: Any) -> Any:
        return Folds(self._makers[index]) if isinstance(index, slice) else self._makers[index]()


def fold_count(info: DatasetInfo, kind: SplitKind) -> int:
    return info.events if kind == "event-loo" else FOLDS if kind in CROSS_VALIDATIONS else 1


def default_split(info: DatasetInfo) -> SplitKind:
    if not split_obstacle(info, "published"):
        return "published"
    return "event" if "events" in info.fields else "mixed"


def scored_parts(info: DatasetInfo, kind: SplitKind) -> list[str]:
    return [part for part in TEST_PARTS if part in info.parts] if kind == "published" else ["test"]


def split_obstacle(info: DatasetInfo, kind: SplitKind) -> str | None:
    """Why the dataset cannot be split that way, if it cannot."""
    if kind == "published" and not ("train" in info.parts and scored_parts(info, kind)):
        return f"{info.name} has no published split with labelled train and test rows"
    if kind == "time" and "times" not in info.fields:
        return f"{info.name} has no times"
    if kind.startswith("event") and "events" not in info.fields:
        return f"{info.name} has no events"
    return _shortage(kind, info.events, info.labelled)


def split(corpus: Corpus, kind: SplitKind, seed: int = 0, *, needs_dev: bool = True) -> Sequence[Fold]:
    """The folds of the labelled threads: one, or several for a cross-validation.

    Where a published dev part is too small to choose by, events move to it from train, if `needs_dev`.
    """
    rng = np.random.default_rng(seed)
    labelled = corpus if (corpus.targets >= 0).all() else corpus.where(corpus.targets >= 0)
    if shortage := _shortage(kind, len(np.unique(labelled.events)), len(labelled)):
        raise UserError(f"Cannot split: {shortage}.")
    if kind == "published":
        return [_with_clean_dev(_published(labelled), rng, needs_dev)]
    groups = np.arange(len(labelled)) if kind in MIXED_SPLITS else labelled.events
    if kind == "event-loo":
        return _cross_validation(labelled, groups, groups, rng)
    if kind in CROSS_VALIDATIONS:
        fold_of = stratified_group_split(groups, labelled.targets, [1] * FOLDS, rng)
        return _cross_validation(labelled, groups, fold_of, rng)
    parts = _by_time(labelled) if kind == "time" else stratified_group_split(groups, labelled.targets, _SHARES, rng)
    return [_fold(labelled, parts)]


def transfer(
    source: Fold, target: Fold, seed: int = 0, *, removes: TransferRule = "stories", needs_dev: bool = True
) -> Fold:
    """Train on one corpus and test on another, as in section 6.4 of the PSA paper.

    Training threads that overlap the target's test parts give way to as many from the source's own
    test part, from which overlapping threads are cleared too. The paper `removes` only shared events.
    """
    rng, spare = np.random.default_rng(seed), next(iter(source.tests.values()))
    threads = source.train.joined(source.dev).joined(spare)
    barred = _overlapping(threads, target)
    for test in target.tests.values() if removes == "stories" else ():
        barred |= retelling(threads, test)
    in_train, in_dev, in_spare = np.split(barred, np.cumsum([len(source.train), len(source.dev)]))
    stand_ins = rng.permutation(np.flatnonzero(~in_spare))[: in_train.sum()]
    train = source.train.where(~in_train).joined(spare.take(np.sort(stand_ins)))
    if not len(train):
        raise UserError("Every training thread shares an event, a story or an id with the other dataset's test part.")
    return _with_clean_dev(Fold(train, source.dev.where(~in_dev), target.tests), rng, needs_dev)


def extended(train: Corpus, extra: Corpus, held_out: Iterable[Corpus]) -> Corpus:
    """With the extra threads, whose ids are `DATASET/ID`, that share no tweet, id or event with a held-out part."""
    own_ids = pc.replace_substring_regex(extra.source_column("id"), "^[^/]*/", "", max_replacements=1)
    marks = {"id": own_ids, "post_id": extra.source_column("post_id"), "event": extra.source_column("event")}
    return train.joined(extra.where(~found_in(held_out, marks)))


def _published(corpus: Corpus) -> Fold:
    names = corpus.source_column("split").fill_null("")
    parts = {
        name: corpus.where(pc.equal(names, name).to_numpy(zero_copy_only=False))
        for name in ("train", "dev", *TEST_PARTS)
    }
    return Fold(parts["train"], parts["dev"], {name: parts[name] for name in TEST_PARTS if len(parts[name])})


def _by_time(corpus: Corpus) -> Ints:
    times = corpus.times[corpus.starts]
    if undated := (times == NO_TIME).sum():
        raise UserError(f"A time split needs a time on every source post, and {undated} have none.")
    held_out = np.maximum(np.rint(np.multiply(_SHARES[1:], len(times))), 1).astype(int)
    parts = np.empty(len(times), dtype=np.int64)
    parts[np.argsort(times, kind="stable")] = np.repeat([0, 1, 2], [len(times) - held_out.sum(), *held_out])
    return parts


def _fold(corpus: Corpus, parts: Ints) -> Fold:
    return Fold(corpus.where(parts == 0), corpus.where(parts == 1), {"test": corpus.where(parts == 2)})


def _cross_validation(corpus: Corpus, groups: Ints, fold_of: Ints, rng: np.random.Generator) -> Folds:
    """Each fold's dev part is whole groups, drawn from the other folds."""
    makers = []
    for number in range(fold_of.max() + 1):
        rest, parts = fold_of != number, np.full(len(corpus), 2, np.int8)
        parts[rest] = stratified_group_split(groups[rest], corpus.targets[rest], (1 - DEV_SHARE, DEV_SHARE), rng)
        makers.append(partial(_fold, corpus, parts))
    return Folds(makers)


def _with_clean_dev(fold: Fold, rng: np.random.Generator, needs_dev: bool) -> Fold:
    """Drop dev threads from test events, and if too few remain, draw dev events from train."""
    train, dev = fold.train, fold.dev.where(~_overlapping(fold.dev, fold))
    if not needs_dev or len(dev) >= _SMALLEST_DEV * len(train):
        return replace(fold, dev=dev)
    free = np.flatnonzero(~_overlapping(train, fold))
    if len(np.unique(train.events[free])) < 2:
        raise UserError(
            "The model or its threshold is chosen by dev rows, and too few lie outside the test events; nor has train "
            "two other events to draw some from. Add dev rows, or use the `event` or `mixed` split."
        )
    share = min(DEV_SHARE * len(train) / len(free), 0.5)
    drawn = np.zeros(len(train), dtype=bool)
    drawn[free] = stratified_group_split(train.events[free], train.targets[free], (1 - share, share), rng) == 1
    return Fold(train.where(~drawn), dev.joined(train.where(drawn)), fold.tests)


def _overlapping(corpus: Corpus, fold: Fold) -> Mask:
    """Which threads share an event or an id with a test part of the fold."""
    return found_in(fold.tests.values(), {name: corpus.source_column(name) for name in ("event", "id")})


def found_in(parts: Iterable[Corpus], marks: dict[str, pa.Array]) -> Mask:
    """For each thread's marks, by column, whether a source in one of the parts has any of them."""
    found = np.zeros(len(next(iter(marks.values()))), dtype=bool)
    for part in parts:
        for name, values in marks.items():
            found |= positions_in(values, part.source_column(name)) >= 0
    return found


def _shortage(kind: SplitKind, events: int, threads: int) -> str | None:
    if kind == "event-loo" and events > MOST_EVENTS_LEFT_OUT:
        return f"`event-loo` takes up to {MOST_EVENTS_LEFT_OUT} events, and there are {events:,}; use `event-cv`"
    least = {"published": 2, "event-cv": FOLDS, "mixed-cv": FOLDS}.get(kind, len(_SHARES))
    found, unit = (events, "events") if kind.startswith("event") else (threads, "threads")
    return f"the `{kind}` split needs {least} labelled {unit}, and there are {found}" if found < least else None
