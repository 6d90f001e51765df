"""Choosing which stored results to show."""

from functools import cache
from typing import Any

import pandas as pd

from rumorray.analysis.staleness import Datasets, implementation_at
from rumorray.analysis.summary import per_distinct
from rumorray.data.catalog import CATALOG
from rumorray.data.splits import default_split
from rumorray.experiment.fits import fingerprint_of, short_name
from rumorray.experiment.grid import overrides_of
from rumorray.experiment.job import Grid, Job, ModelEntry
from rumorray.models.registry import find_spec
from rumorray.models.spec import ModelSpec
from rumorray.store.schema import CELL


def one_version(rows: pd.DataFrame) -> pd.DataFrame:
    """Of each cell, the current version if it is stored, else the newest. Versions are never averaged together.

    Other code from another file is another model, and not a version of this one.
    """
    ranked = rows[[*CELL, "source", "fingerprint", "version", "stale", "status", "finished"]].sort_values(
        ["stale", "status", "finished"], ascending=[True, False, False]
    )
    cells, versions = ranked.groupby(CELL).ngroup(), ranked["version"]
    by_file, by_code = (versions.groupby([cells, ranked[name]], dropna=False) for name in ("source", "fingerprint"))
    chosen = (by_file.transform("first") == versions) & (by_code.transform("first") == versions)
    return rows[chosen.groupby([cells, versions]).transform("any").reindex(rows.index)]


def told_apart(rows: pd.DataFrame) -> pd.DataFrame:
    """Where several models have one label, each gets a tag after `#`: its name, or the start of its code's hash."""
    tags = per_distinct(rows, ["model_name", "source", "fingerprint"], _tag)
    shared = tags.groupby(rows["model"]).transform("nunique") > 1
    return rows.assign(model=rows["model"].mask(shared, rows["model"] + "#" + tags)) if shared.any() else rows


def of_job(rows: pd.DataFrame, job: Job, datasets: Datasets) -> pd.DataFrame:
    """The cells that the job's file asks for, whichever job computed them."""

    @cache
    def usual(dataset: str) -> tuple[str, str | None]:
        """Its family and default split. If its results came without it, the split is the first that they have."""
        if info := datasets(dataset):
            return info.family, default_split(info)
        splits = set(rows["split"][rows["dataset"] == dataset])
        family = dataset in CATALOG and CATALOG[dataset].family
        return family or dataset, next((each for each in ("published", "event", "mixed") if each in splits), None)

    def has_its_code(name: str, row: dict[str, Any]) -> bool:
        """Or cannot be shown not to, since its file is not here."""
        return fingerprint_of(name, implementation_at(name, row)) in ("", row["fingerprint"])

    def asks_for(grid: Grid, entry: ModelEntry, row: dict[str, Any]) -> bool:
        return (
            (row["model"], row["model_name"]) == (entry.label, short_name(entry.name))
            and (row["dataset"], row["test_dataset"]) in grid.pairs
            and (row["split"] in grid.splits if grid.splits else row["split"] == usual(row["dataset"])[1])
            and row["split_seed"] in grid.split_seed
            and row["split_seeds"] == grid.pool
            and row["history"] in grid.history
            and row["deadline"] in grid.deadlines
            and (row["source"] in (None, entry.name) or has_its_code(entry.name, row))
            and row["overrides"]
            == overrides_of(
                grid,
                entry,
                _spec_of(entry),
                usual(row["dataset"])[0],
                row["positive"],
                row["dataset"] != row["test_dataset"],
            )
        )

    def is_wanted(row: dict[str, Any]) -> bool:
        return any(asks_for(grid, entry, row) for grid in job.grids for entry in grid.models)

    return rows[
        per_distinct(rows, [*CELL, "source", "implementation", "fingerprint", "positive"], is_wanted).astype(bool)
    ]


def _spec_of(entry: ModelEntry) -> ModelSpec:
    """With no settings to resolve any will do, so a user's model need not be imported."""
    return find_spec(entry.name) if entry.settings else ModelSpec()


def _tag(row: dict[str, Any]) -> str:
    return str(row["fingerprint"].rpartition("-")[2][:6] if row["source"] else row["model_name"])
