"""Choosing which stored results to show."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from rumorray.analysis.staleness import Datasets
from rumorray.analysis.summary import per_distinct
from rumorray.data.catalog import CATALOG
from rumorray.data.splits import default_split
from rumorray.errors import UserError
from rumorray.experiment.fits import fingerprint_of, short_name
from rumorray.experiment.grid import overrides_of
from rumorray.experiment.job import Grid, Job, ModelEntry
from rumorray.models.registry import find_spec
from rumorray.store.schema import CELL


def one_version(rows: pd.DataFrame) -> pd.DataFrame:
    """Of each cell, the current version if it is stored, else the newest. Versions are never averaged together.

    Code from another file is another model, and not a version of this one.
    """
    ranked = rows[[*CELL, "source", "version", "stale", "status", "finished"]].sort_values(
        ["stale", "status", "finished"], ascending=[True, False, False]
    )
    chosen = ranked.groupby([*CELL, "source"], dropna=False)["version"].transform("first") == ranked["version"]
    return rows[chosen.groupby([ranked[name] for name in (*CELL, "version")]).transform("any").reindex(rows.index)]


def told_apart(rows: pd.DataFrame) -> pd.DataFrame:
    """Where several models have one label, each gets a tag after `#`: its name, or the start of its code's hash."""
    tags = per_distinct(rows, ["model_name", "source", "fingerprint"], _tag)
    shared = tags.groupby(rows["model"]).transform("nunique") > 1
    return rows.assign(model=rows["model"].mask(shared, rows["model"] + "#" + tags)) if shared.any() else rows


def of_job(rows: pd.DataFrame, job: Job, datasets: Datasets) -> pd.DataFrame:
    """The cells that the job's file asks for, whichever job computed them."""
    spec_of = cache(find_spec)
    code_of = cache(lambda name: fingerprint_of(name, spec_of(name).implementation))

    @cache
    def usual(dataset: str) -> tuple[str, str | None]:
        """Its family and default split. If its results came without it, the split is the first that they have."""
        if info := datasets(dataset):
            return info.family, default_split(info)
        splits = set(rows["split"][rows["dataset"] == dataset])
        family = dataset in CATALOG and CATALOG[dataset].family
        return family or dataset, next((each for each in ("published", "event", "mixed") if each in splits), None)

    def asks_for(grid: Grid, entry: ModelEntry, row: dict[str, Any]) -> bool:
        return (
            (row["model"], row["model_name"]) == (entry.label, short_name(entry.name))
            and (row["dataset"], row["test_dataset"]) in grid.pairs
            and (row["split"] in grid.splits if grid.splits else row["split"] == usual(row["dataset"])[1])
            and row["split_seed"] == grid.split_seed
            and row["history"] in grid.history
            and row["deadline"] in grid.deadlines
            and (row["source"] in (None, entry.name) or row["fingerprint"] == code_of(entry.name))
            and row["overrides"]
            == overrides_of(grid, entry, spec_of(entry.name), usual(row["dataset"])[0], row["positive"])
        )

    def is_wanted(row: dict[str, Any]) -> bool:
        return any(asks_for(grid, entry, row) for grid in job.grids for entry in grid.models)

    return rows[per_distinct(rows, [*CELL, "source", "fingerprint", "positive"], is_wanted).astype(bool)]


def of_models(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """By label, with its tag or without, or by the model's name where no result has that label."""
    if not names:
        raise UserError("Name at least one model.")
    wanted, untagged = pd.Series(False, rows.index), rows["model"].str.replace("#.*", "", regex=True)
    for name in names:
        ways = rows["model"] == name, untagged == name, rows["model_name"] == short_name(name)
        if (found := next((each for each in ways if each.any()), None)) is None:
            raise UserError(
                f"There are no results of '{name}' here. Models with results: {', '.join(rows['model'].unique())}."
            )
        wanted |= found
    return rows[wanted]


def _tag(row: dict[str, Any]) -> str:
    return str(row["fingerprint"].rpartition("-")[2][:6] if row["source"] else row["model_name"])
