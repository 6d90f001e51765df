"""From a row a seed to a row a cell."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rumorray.analysis.published import PublishedFigures
from rumorray.data.deadlines import Deadline
from rumorray.evaluation.metrics import USUAL
from rumorray.experiment.job import Published
from rumorray.models.registry import MODELS
from rumorray.store.schema import CELL

_CARRIED = ["settings", "metric", "absent_labels", "error", "stale", "test_threads", "test_digest"]


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Like `to_dict("records")`, which takes ten times as long over columns of strings."""
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in frame.to_numpy(object).tolist()]


def per_distinct(rows: pd.DataFrame, columns: list[str], compute: Callable[[dict[str, Any]], Any]) -> "pd.Series[Any]":
    """A value for each row, computed once for rows that agree in those columns. It sees None for a missing value."""
    groups = rows.groupby(columns, dropna=False, sort=False).ngroup().to_numpy()
    firsts = rows[columns].iloc[np.unique(groups, return_index=True)[1]].astype(object)
    values = pd.Series([compute(row) for row in records(firsts.where(firsts.notna(), None))], dtype=object)
    return pd.Series(values.to_numpy()[groups], rows.index, object)


def score_names(rows: pd.DataFrame) -> list[str]:
    """The columns that hold scores: the usual ones, and each dataset's own."""
    return list(dict.fromkeys([*USUAL, *rows["metric"].dropna().unique()]))


def in_reading_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By dataset and setting, then models as the registry lists them."""
    places = {name: place for place, name in enumerate(MODELS)}
    deadlines = {text: Deadline.parse(text) for text in rows["deadline"].unique()}
    keys = rows.assign(
        transfer=rows["dataset"] != rows["test_dataset"],
        model_place=rows["model_name"].map(places).fillna(len(places)),
        unit=rows["deadline"].map({text: ("%", "min", "all").index(cut.unit) for text, cut in deadlines.items()}),
        amount=rows["deadline"].map({text: float(cut.amount) for text, cut in deadlines.items()}),
    )
    setting = ["transfer", "dataset", "test_dataset", "split", "split_seed", "part", "history"]
    order = [*setting, "model_place", "model", "overrides", "unit", "amount", "version"]
    order += ["seed"] if "seed" in rows else []
    return rows.loc[keys[order].sort_values(order).index].reset_index(drop=True)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Means, sample standard deviations, and the numbers of seeds that finished and that failed."""
    cells = rows.assign(failed=rows["status"] != "ok").groupby([*CELL, "version"], sort=False)
    columns: dict[str, tuple[str, str]] = {}
    for score in score_names(rows):
        columns |= {score: (score, "mean"), f"{score}_sd": (score, "std")}
    columns |= {"seconds": ("seconds", "mean"), "seconds_sd": ("seconds", "std")}
    columns |= {"seeds": ("accuracy", "count"), "failed": ("failed", "sum")}
    return cells.agg(**columns, **{name: (name, "first") for name in _CARRIED}).reset_index()


def beside_published(summary: pd.DataFrame, tables: Iterable[Published]) -> pd.DataFrame:
    """Add `paper_accuracy` and its like, as fractions, to cells that repeat a published experiment."""
    figures, cells = PublishedFigures(tables), records(summary)
    found = [figures.of_model(cell) for cell in cells]
    return summary.assign(
        **{
            f"paper_{score}": pd.Series([each.get(score) for each in found], summary.index, float)
            for score in score_names(summary)
        }
    )
