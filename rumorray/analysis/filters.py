"""Narrowing stored results to the datasets, models and settings that a user asks about."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from rumorray.analysis.outcomes import with_scores
from rumorray.analysis.summary import per_distinct
from rumorray.data.deadlines import Deadline
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.experiment.fits import short_name
from rumorray.experiment.job import SweepLabel
from rumorray.store.results import Store

log = logging.getLogger(__name__)

Names = Sequence[str] | None  # None stands for all


@dataclass(frozen=True)
class Filters:
    datasets: Names = None
    models: Names = None
    splits: Names = None
    history: Names = None
    deadlines: Names = None
    metric: str | None = None  # in place of each dataset's own

    def __post_init__(self) -> None:
        for kind, names in self._lists.items():
            if isinstance(names, str):
                raise UserError(f"Give {kind} as a list, such as [{names!r}].")
            if not len(names):
                raise UserError(f"The list of {kind} is empty. Name at least one, or leave the filter out.")
        if self.metric is not None:
            metrics.find(self.metric)

    def __str__(self) -> str:
        """As in `datasets pheme; splits event, mixed`. Empty if they keep all results."""
        return "; ".join(f"{kind} {', '.join(map(str, names))}" for kind, names in self._lists.items())

    @property
    def _lists(self) -> dict[str, Sequence[str]]:
        return {kind: names for kind, names in vars(self).items() if kind != "metric" and names is not None}

    def applied_to(self, rows: pd.DataFrame, store: Store) -> pd.DataFrame:
        """From a row a seed. A name without results is an error, so that a slip cannot silently drop a row."""
        if rows.empty:
            return rows
        wanted = pd.Series(True, rows.index)
        for names, columns in (
            (self.datasets, ["dataset", "test_dataset"]),  # as in `run`, a transfer needs both
            (self.splits, ["split"]),
            (self.history, ["history"]),
            (None if self.deadlines is None else [*map(_as_stored, self.deadlines)], ["deadline"]),
        ):
            if names is not None:
                wanted &= _among(rows[columns], names)
        if self.models is not None:
            wanted &= are_of_models(rows, self.models) | _swept_labels(rows).isin(self.models)
        if not wanted.any():
            hint = " A transfer needs both of its datasets named." * (self.datasets is not None)
            raise UserError(f"No result passes all the filters ({self}). Leave one out.{hint}")
        return rows[wanted] if self.metric is None else _scored_by(self.metric, rows[wanted], store)


def are_of_models(rows: pd.DataFrame, names: Sequence[str]) -> "pd.Series[bool]":
    """By label, with its tag or without. Where no result has that label, a sweep's variants, or by the model's name."""
    wanted, untagged = pd.Series(False, rows.index), rows["model"].str.replace("#.*", "", regex=True)
    swept = _swept_labels(rows)
    for name in names:
        ways = rows["model"] == name, untagged == name, swept == name, rows["model_name"] == short_name(name)
        if (found := next((each for each in ways if each.any()), None)) is None:
            raise _no_results("model", name, rows["model"].unique().tolist())
        wanted |= found
    return wanted


def _swept_labels(rows: pd.DataFrame) -> "pd.Series[str]":
    """For a sweep's variant, the label of the model that was swept."""
    return rows["model"].map({label: SweepLabel.parse(label).model for label in rows["model"].unique()})


def _among(columns: pd.DataFrame, names: Sequence[str]) -> "pd.Series[bool]":
    stored = list(dict.fromkeys(value for column in columns for value in columns[column].unique()))
    for name in names:
        if name not in stored:
            raise _no_results(columns.columns[0], name, stored)
    return columns.isin(list(names)).all(axis=1)


def _no_results(kind: str, name: str, stored: Sequence[str]) -> UserError:
    return UserError(f"There are no results for the {kind} '{name}' here. There are for: {', '.join(sorted(stored))}.")


def _as_stored(deadline: str) -> str:
    try:
        return str(Deadline.parse(str(deadline)))
    except ValueError as error:
        raise UserError(f"Cannot filter by '{deadline}': {error}.") from error


def _scored_by(metric: str, rows: pd.DataFrame, store: Store) -> pd.DataFrame:
    applies = per_distinct(rows, ["positive"], lambda row: metrics.applies(metric, row["positive"])).astype(bool)
    if not applies.any():
        raise UserError(f"{metric} needs a dataset with a positive class. Use macro_f1 or accuracy.")
    if not applies.all():
        left_out = ", ".join(sorted(rows["test_dataset"][~applies].unique()))
        log.warning("Left out, since %s needs a positive class: %s.", metric, left_out)
    return with_scores(rows[applies].assign(metric=metric), store)
