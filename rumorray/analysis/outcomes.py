"""Cells together with their stored predictions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rumorray.analysis.intervals import Interval, Resampled, resample
from rumorray.data.arrays import Floats, Ints, group_codes
from rumorray.store.results import Store
from rumorray.store.schema import CELL

# Cells that agree in these are different models put to the same test.
SETTING = ("dataset", "test_dataset", "split", "split_seed", "part", "history", "deadline")


@dataclass(frozen=True)
class Posts:
    """What a cell was scored on. Scores can be paired only if these are equal."""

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
    def events(self) -> Ints:
        return group_codes(self.event_names)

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
    _resampled: dict[str, Resampled] = field(default_factory=dict)

    @property
    def metric(self) -> str:
        """The score that the dataset is judged by."""
        metric: str = self.cell["metric"]
        return metric

    @property
    def score(self) -> float:
        return float(self.cell[self.metric])

    @cached_property
    def predicted(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=2))

    def resampled(self, metric: str | None = None) -> Resampled:
        metric, posts = metric or self.metric, self.posts
        if metric not in self._resampled:
            task = len(posts.labels), metric, posts.positive_class
            self._resampled[metric] = resample(posts.targets, self.predicted, posts.events, *task)
        return self._resampled[metric]

    def interval(self, metric: str | None = None) -> Interval:
        return self.resampled(metric).interval()


def read_outcomes(store: Store, rows: pd.DataFrame, summary: pd.DataFrame) -> list[Outcome]:
    """For the cells of `summary`, whose seeds are `rows`."""
    identity = [*CELL, "version"]
    finished = rows[rows["status"] == "ok"]
    keys: defaultdict[tuple[Any, ...], list[str]] = defaultdict(list)
    for *cell, key in finished[[*identity, "result_key"]].to_numpy().tolist():
        keys[tuple(cell)].append(key)
    # A cell's seeds share their posts, so one seed's are enough.
    posts = {
        key: Posts(ids.values, events.values, targets.values, labels.as_py(), positive.as_py())
        for key, (ids, events, targets, labels, positive) in _read(
            store, ["ids", "events", "targets", "labels", "positive"], [seeds[0] for seeds in keys.values()]
        )
    }
    flat = {key: found.values for key, (found,) in _read(store, ["probabilities"], finished["result_key"].tolist())}
    outcomes = []
    for row in summary.to_dict("records"):
        if seeds := keys.get(tuple(row[name] for name in identity)):
            scored = posts[seeds[0]]
            probabilities = np.stack([flat[key].to_numpy() for key in seeds]).reshape(len(seeds), len(scored), -1)
            outcomes.append(Outcome(row, scored, probabilities))
    return outcomes


def grouped(outcomes: Iterable[Outcome], *, across: Sequence[str] = ()) -> list[list[Outcome]]:
    """Outcomes that share a setting, but for the axes `across`."""
    groups: defaultdict[tuple[Any, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        groups[tuple(outcome.cell[axis] for axis in SETTING if axis not in across)].append(outcome)
    return list(groups.values())


def _read(store: Store, columns: list[str], keys: list[str]) -> Iterable[tuple[str, tuple[pa.Scalar, ...]]]:
    table = store.read(["result_key", *columns], result_key=keys)
    return zip(table["result_key"].to_pylist(), zip(*table.select(columns).columns, strict=True), strict=True)
