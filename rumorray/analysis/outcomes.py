"""Cells together with their stored predictions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rumorray.analysis.intervals import Interval, Resampled, Scored, resample_draws
from rumorray.analysis.staleness import Datasets
from rumorray.analysis.summary import pooled
from rumorray.data.arrays import Floats, Ints, group_codes, positions_in
from rumorray.evaluation import metrics
from rumorray.store.results import Store
from rumorray.store.schema import CELL

# Cells that agree in these are different models put to the same test.
SETTING = ("dataset", "test_dataset", "split", "split_seed", "part", "history", "deadline")


@dataclass(frozen=True)
class Posts:
    """What a cell was scored on. Scores can be paired only if these are equal.

    Those of pooled draws stand one after another, so a post may be there several times.
    """

    ids: pa.Array
    event_names: pa.Array
    target_numbers: pa.Array
    labels: list[str]
    positive: str | None

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def targets(self) -> Ints:
        return np.asarray(self.target_numbers, dtype=np.int64)

    @cached_property
    def numbers(self) -> Ints:
        """Where each post first stands."""
        return positions_in(self.ids, self.ids)

    @cached_property
    def events(self) -> Ints:
        return np.unique(group_codes(self.event_names)[self.numbers], return_inverse=True)[1]

    @property
    def have_events(self) -> bool:
        return bool(self.event_names.null_count < len(self))

    @property
    def positive_class(self) -> int | None:
        return None if self.positive is None else self.labels.index(self.positive)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A cell of which at least one seed finished."""

    cell: dict[Any, Any]  # its row of `rumorray.results`
    posts: Posts
    probabilities: Floats  # by seed, post and class
    predicted: Ints  # by seed and post
    keys: list[str]  # of its results
    draws: Sequence["Outcome"] = ()  # if it pools several. Its own arrays then hold the seeds that all of them have
    _resampled: dict[tuple[str, bool], Resampled] = field(default_factory=dict)

    @property
    def metric(self) -> str:
        """The score that the dataset is judged by."""
        return str(self.cell["metric"])

    @property
    def score(self) -> float:
        return float(self.cell[self.metric])

    def resampled(self, metric: str | None = None, *, by_event: bool = True) -> Resampled:
        key, posts = (metric or self.metric, by_event), self.posts
        if key not in self._resampled:
            draws, reads = self.draws or [self], metrics.find(key[0]).reads
            units = np.split(
                posts.events if by_event else posts.numbers, np.cumsum([len(each.posts) for each in draws])[:-1]
            )
            scored = [
                Scored(each.posts.targets, reads(each.predicted, each.probabilities, posts.positive_class), its)
                for each, its in zip(draws, units, strict=True)
            ]
            self._resampled[key] = resample_draws(scored, len(posts.labels), key[0], posts.positive_class)
        return self._resampled[key]

    def interval(self, metric: str | None = None) -> Interval:
        return self.resampled(metric).interval()


def with_one_metric(rows: pd.DataFrame, store: Store, datasets: Datasets) -> pd.DataFrame:
    """Give all of a dataset's rows one `metric`, and a column of that score, whatever it was when they were computed.

    It is the stored dataset's if any row can be scored by that, or else the newest row's.
    """
    chosen = {}
    for name, its in rows[["metric", "positive", "finished"]].groupby(rows["test_dataset"]):
        info, positive = datasets(str(name)), its["positive"].dropna().any() or None
        is_usable = info and metrics.applies(info.metric, positive)
        chosen[name] = info.metric if info and is_usable else its["metric"].iloc[its["finished"].argmax()]
    return with_scores(rows.assign(metric=rows["test_dataset"].map(chosen).astype("str")), store)


def with_scores(rows: pd.DataFrame, store: Store) -> pd.DataFrame:
    """Add a column for each `metric` that the store has none for, from the stored predictions."""
    for name in set(rows["metric"]) - set(metrics.USUAL):
        wanted, metric = rows[(rows["metric"] == name) & (rows["status"] == "ok")], metrics.find(name)
        scores = {
            row: metric(posts.targets, predicted, probabilities, posts.positive_class)
            for row, (posts, probabilities, predicted) in _read_predictions(store, wanted).items()
            if metrics.applies(name, posts.positive)
        }
        rows = rows.assign(**{name: pd.Series(scores, dtype=float)})
    return rows


def read_outcomes(store: Store, rows: pd.DataFrame, summary: pd.DataFrame) -> list[Outcome]:
    """For the cells of `summary`, whose seeds are `rows`."""
    identity = [*(name for name in CELL if name != "split_seeds"), "version"]
    found = _read_predictions(store, rows[rows["status"] == "ok"])
    placed = pooled(rows).loc[list(found), [*identity, "draw", "result_key"]]
    seeds: defaultdict[tuple[Any, ...], defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row, (*name, draw, key) in zip(found, placed.to_numpy(), strict=True):
        seeds[tuple(name)][draw].append((*found[row], key))
    outcomes = []
    for cell in summary.to_dict("records"):
        draws = []
        for _, its in sorted(seeds[tuple(cell[name] for name in identity)].items()):
            posts, probabilities, predicted, keys = zip(*its, strict=True)
            draws.append(Outcome(cell, posts[0], np.stack(probabilities), np.stack(predicted), list(keys)))
        outcomes += [_joined(draws)] if len(draws) > 1 else draws
    return outcomes


def _joined(draws: Sequence[Outcome]) -> Outcome:
    seeds, first = min(len(each.predicted) for each in draws), draws[0]
    ids, events, targets = (
        pa.concat_arrays([getattr(each.posts, name) for each in draws])
        for name in ("ids", "event_names", "target_numbers")
    )
    return Outcome(
        first.cell,
        Posts(ids, events, targets, first.posts.labels, first.posts.positive),
        np.concatenate([each.probabilities[:seeds] for each in draws], axis=1),
        np.concatenate([each.predicted[:seeds] for each in draws], axis=1),
        [key for each in draws for key in each.keys],
        draws,
    )


def grouped(outcomes: Iterable[Outcome], *, across: Sequence[str] = ()) -> list[list[Outcome]]:
    """Outcomes that share a setting, but for the axes `across`."""
    groups: defaultdict[tuple[Any, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        groups[tuple(outcome.cell[axis] for axis in SETTING if axis not in across)].append(outcome)
    return list(groups.values())


def _read_predictions(store: Store, rows: pd.DataFrame) -> dict[Any, tuple[Posts, Floats, Ints]]:
    """By the index of `rows`: the posts, probabilities and predicted labels of those that the store still has."""

    def read(columns: list[str], keys: Iterable[str]) -> dict[tuple[str, str], tuple[Any, ...]]:
        table = store.read(["result_key", "run_id", *columns], every_run=True, result_key=set(keys))
        names = zip(table["result_key"].to_pylist(), table["run_id"].to_pylist(), strict=True)
        return dict(zip(names, zip(*table.select(columns).columns, strict=True), strict=True))

    # A cell's seeds share their posts, so one seed's are enough.
    firsts = rows.groupby(["version", "part"])[["result_key", "run_id"]].transform("first")
    posts = {
        name: Posts(ids.values, events.values, targets.values, labels.as_py(), positive.as_py())
        for name, (ids, events, targets, labels, positive) in read(
            ["ids", "events", "targets", "labels", "positive"], firsts["result_key"]
        ).items()
    }
    answers, found = read(["probabilities", "predicted"], rows["result_key"]), {}
    for (row, *name), first in zip(rows[firsts.columns].itertuples(), firsts.itertuples(index=False), strict=True):
        if (scored := posts.get(tuple(first))) and (answer := answers.get(tuple(name))):
            probabilities = answer[0].values.to_numpy().reshape(len(scored), -1)
            predicted = answer[1].values.to_numpy() if answer[1].is_valid else probabilities.argmax(axis=1)
            found[row] = scored, probabilities, predicted.astype(np.int64)
    return found
