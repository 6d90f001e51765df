"""From a row a seed to a row a cell."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rumorray.analysis.published import PublishedFigures
from rumorray.data.deadlines import Deadline
from rumorray.evaluation.metrics import USUAL
from rumorray.experiment.fits import key_of
from rumorray.experiment.job import Published
from rumorray.experiment.pools import pool_name
from rumorray.models.registry import MODELS
from rumorray.store.schema import CELL

_CARRIED = ["settings", "metric", "absent_labels", "error", "stale", "test_threads", "test_digest"]
_POOL = [name for name in CELL if name != "split_seed"]
_RECIPE = ["data_digest", "test_digest", "fingerprint", "inputs", "fitted_for", "stale"]  # which its draws share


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
        # In a summary, pooled draws have a text for their split seed.
        pool=rows["split_seeds"] if "split_seeds" in rows else rows["split_seed"].map(_if_text),
        split_seed=pd.to_numeric(rows["split_seed"], errors="coerce"),
        transfer=rows["dataset"] != rows["test_dataset"],
        model_place=rows["model_name"].map(places).fillna(len(places)),
        unit=rows["deadline"].map({text: ("%", "min", "all").index(cut.unit) for text, cut in deadlines.items()}),
        amount=rows["deadline"].map({text: float(cut.amount) for text, cut in deadlines.items()}),
    )
    setting = ["transfer", "dataset", "test_dataset", "split", "pool", "split_seed", "part", "history"]
    order = [*setting, "model_place", "model", "overrides", "unit", "amount", "version"]
    order += ["seed"] if "seed" in rows else []
    return rows.loc[keys[order].sort_values(order).index].reset_index(drop=True)


def pooled(rows: pd.DataFrame) -> pd.DataFrame:
    """Give the draws that a job pools one `version`, and one `split_seed` that lists those with results.

    `draw` is a row's own split seed, and `is_repeat` marks a computation that an earlier draw has too.
    """
    rows = rows.assign(draw=rows["split_seed"], is_repeat=False)
    if (draws := rows[rows["split_seeds"] != ""]).empty:
        return rows
    alike = draws.groupby([*_POOL, *_RECIPE], dropna=False, sort=False).ngroup()
    # Superseded results may differ in nothing but their version. They make a pool of their own.
    age = draws.groupby([alike, "draw"])["version"].transform(lambda versions: pd.factorize(versions)[0])
    pools = draws.groupby([alike, age])
    names = pools["draw"].transform(pool_name)
    versions = pools["version"].transform(lambda its: key_of(draws["split_seeds"][its.index[0]], sorted(set(its))))
    is_repeat = draws[["version", "seed"]].assign(pool=pools.ngroup()).duplicated()
    rows = rows.astype({"split_seed": object})
    for name, values in {"split_seed": names, "version": versions, "is_repeat": is_repeat}.items():
        rows.loc[draws.index, name] = values
    return rows


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Means, sample standard deviations, and the numbers of seeds that finished and that failed, in all draws."""
    rows, scores = pooled(rows), score_names(rows)
    counted = rows.assign(failed=rows["status"] != "ok")
    counted.loc[rows["is_repeat"], scores], counted.loc[rows["is_repeat"], "failed"] = np.nan, False
    cells = counted.groupby([*CELL, "version"], sort=False)
    columns: dict[str, tuple[str, str]] = {}
    for score in [*scores, "seconds"]:
        columns |= {score: (score, "mean"), f"{score}_sd": (score, "std")}
    columns |= {"seeds": ("accuracy", "count"), "failed": ("failed", "sum")}
    summary = cells.agg(**columns, **{name: (name, "first") for name in _CARRIED}).reset_index()
    if (in_pool := rows["split_seeds"] != "").any():  # draws weigh alike, even if some have fewer seeds yet
        by_draw = rows[in_pool].groupby([cells.ngroup()[in_pool], "draw"])[scores].mean()
        summary.update(by_draw.groupby(level=0).mean())
    return summary.drop(columns="split_seeds")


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


def _if_text(value: object) -> str:
    return value if isinstance(value, str) else ""
