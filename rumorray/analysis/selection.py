"""Choosing which stored results to show."""

import json
from collections.abc import Sequence
from functools import cache

import pandas as pd

from rumorray.data.dataset import read_info, stored_names
from rumorray.errors import UserError
from rumorray.experiment.fits import DONOR, code_fingerprint
from rumorray.experiment.job import Grid, Job
from rumorray.storage import Location
from rumorray.store.schema import CELL


def mark_stale(rows: pd.DataFrame, home: Location) -> pd.DataFrame:
    """Add `stale`: whether the code or the data is no longer what computed the row."""
    stored = stored_names(home)
    digest = cache(lambda name: read_info(home, name).digest if name in stored else None)

    def has_changed_donor(inputs: str) -> bool:
        versions = json.loads(inputs).items()
        return any(name.startswith(DONOR) and used != digest(name.removeprefix(DONOR)) for name, used in versions)

    stale = pd.Series(False, rows.index)
    for named, recorded, current in (
        ("implementation", "fingerprint", code_fingerprint),
        ("dataset", "data_digest", digest),
        ("test_dataset", "test_digest", digest),
    ):
        places, names = rows[named].factorize()
        stale |= rows[recorded] != pd.array([current(name) for name in names], "str").take(places)
    outdated = [inputs for inputs in rows["inputs"].dropna().unique() if has_changed_donor(inputs)]
    return rows.assign(stale=stale | rows["inputs"].isin(outdated))


def one_version(rows: pd.DataFrame) -> pd.DataFrame:
    """Of each cell, the current version if it is stored, else the newest. Versions are never averaged together."""
    ranked = rows[[*CELL, "version", "stale", "status", "finished"]].sort_values(
        ["stale", "status", "finished"], ascending=[True, False, False]
    )
    return rows[rows["version"] == ranked.groupby(CELL)["version"].transform("first").reindex(rows.index)]


def of_job(rows: pd.DataFrame, job: Job) -> pd.DataFrame:
    """The cells that the job's file asks for, whichever job computed them, and those that runs of it added."""
    wanted = rows["job"] == job.name
    for grid in job.grids:
        wanted |= _in_grid(rows, grid)
    cells = rows.groupby(CELL).ngroup()
    return rows[cells.isin(cells[wanted])]


def of_models(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """By label, or by the model's name where no result has that label."""
    if not names:
        raise UserError("Name at least one model.")
    wanted = pd.Series(False, rows.index)
    for name in names:
        column = "model" if (rows["model"] == name).any() else "model_name"
        if not (rows[column] == name).any():
            raise UserError(
                f"There are no results of '{name}' here. Models with results: {', '.join(rows['model'].unique())}."
            )
        wanted |= rows[column] == name
    return rows[wanted]


def _in_grid(rows: pd.DataFrame, grid: Grid) -> "pd.Series[bool]":
    models = [(entry.label, entry.name) for entry in grid.models]
    return (
        rows["history"].isin(grid.history)
        & pd.MultiIndex.from_frame(rows[["dataset", "test_dataset"]]).isin(grid.pairs)
        & pd.MultiIndex.from_frame(rows[["model", "model_name"]]).isin(models)
        & rows["split"].isin(grid.splits or ["published", "event"])
        & rows["deadline"].isin(grid.deadlines)
        & (rows["split_seed"] == grid.split_seed)
    )
