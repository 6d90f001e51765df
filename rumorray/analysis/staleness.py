"""Whether a stored result is what today's code and data would give."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import PurePath
from typing import Any

import pandas as pd

from rumorray.analysis.summary import per_distinct
from rumorray.data.dataset import DatasetInfo, read_info, stored_names
from rumorray.experiment import upgrade
from rumorray.experiment.fits import DONOR, fingerprint_of, short_name, source_of
from rumorray.experiment.folds import DataChoice, draw
from rumorray.experiment.job import Job
from rumorray.models import own_code
from rumorray.models.registry import find_spec
from rumorray.storage import Location

Datasets = Callable[[str], DatasetInfo | None]  # by name, those that are stored

_CODE = ["model_name", "source", "implementation", "fingerprint"]
_CONTENT = [
    "dataset",
    "test_dataset",
    "data_digest",
    "test_digest",
    "inputs",
    "fitted_for",
    "deadline",
    "implementation",
]
_DRAW = ["dataset", "test_dataset", "split", "split_seed", "overrides", "folds"]


def stored_datasets(home: Location) -> Datasets:
    names = stored_names(home)
    return cache(lambda name: read_info(home, name) if name in names else None)


def mark_stale(rows: pd.DataFrame, home: Location, datasets: Datasets, job: Job | None = None) -> pd.DataFrame:
    """Add `stale`. Rows of format 1 get today's `model_name` and `source`, and `fingerprint` if it is the same code."""
    names = per_distinct(rows, ["model_name"], lambda row: short_name(row["model_name"]))
    sources = per_distinct(rows, _CODE, lambda row: row["source"] or source_of(row["model_name"]))
    rows = rows.assign(model_name=names.astype("str"), source=sources.astype("str"))
    named = [entry.name for grid in job.grids for entry in grid.models] if job else []
    recorded = set(rows[["source", "implementation"]].dropna().itertuples(index=False, name=None))
    current = per_distinct(rows, _CODE, lambda row: _current_fingerprint(row, recorded, named))
    fingerprints = current.fillna(rows["fingerprint"]).astype("str")
    return rows.assign(fingerprint=fingerprints, stale=current.isna() | _has_changed_data(rows, home, datasets))


def _has_changed_data(rows: pd.DataFrame, home: Location, datasets: Datasets) -> "pd.Series[bool]":
    def has_other_content(row: dict[str, Any]) -> bool:
        used = {row["dataset"]: row["data_digest"], row["test_dataset"]: row["test_digest"]}
        inputs = json.loads(row["inputs"] or "{}").items()
        used |= {name.removeprefix(DONOR): digest for name, digest in inputs if name.startswith(DONOR)}
        train, test = datasets(row["dataset"]), datasets(row["test_dataset"])
        if not (train and test) or any(getattr(datasets(name), "digest", None) != each for name, each in used.items()):
            return True
        if row["is_format_1"]:  # which had no thresholds
            return test.positive is not None or upgrade.saw_final_counts(row, test)
        return row["fitted_for"] not in (None, test.metric)

    def has_other_folds(row: dict[str, Any]) -> bool:
        train, test = datasets(row["dataset"]), datasets(row["test_dataset"])
        if not (train and test):
            return True
        choices = (DataChoice.of_result(row, train, test, needs_dev) for needs_dev in (True, False))
        if row["folds"] is None:
            return any(upgrade.trained_on_test_stories(choice, home) for choice in choices)
        return all(draw(choice, home).digest != row["folds"] for choice in choices)

    marked = rows.assign(is_format_1=rows["folds"].isna())
    changed = per_distinct(marked, [*_CONTENT, "is_format_1"], has_other_content).astype(bool)
    # If split seed 0 gives what it gave then, the way of splitting is the same, and no other seed need be drawn.
    firsts = rows[~changed & rows["first_folds"].notna()].assign(split_seed=0, folds=lambda rows: rows["first_folds"])
    is_doubtful = per_distinct(firsts, _DRAW, has_other_folds).reindex(rows.index, fill_value=True).astype(bool)
    redrawn = per_distinct(rows[~changed & is_doubtful], _DRAW, has_other_folds)
    return changed | redrawn.reindex(rows.index, fill_value=False).astype(bool)


def implementation_at(name: str, row: dict[str, Any]) -> str:
    """Of a user's model that a job names. Its code is run only if the row shows that it names a spec, not a class."""
    return name if row["source"] == row["implementation"] else find_spec(name).implementation


def _current_fingerprint(row: dict[str, Any], recorded: Iterable[tuple[str, str]], named: list[str]) -> str | None:
    """If the row's code is still to be had. A user's may be in any file that a result or the job names, or here."""
    places = [(row["model_name"], row["implementation"])]
    if row["source"]:
        places = [each for each in recorded if short_name(each[0]) == row["model_name"]]
        places += [(own_code.locate(PurePath(a).name), own_code.locate(PurePath(b).name)) for a, b in places]
        places += [(name, implementation_at(name, row)) for name in named if short_name(name) == row["model_name"]]
    for name, implementation in places:
        now = fingerprint_of(name, implementation)
        if now and row["fingerprint"] in (now, upgrade.old_fingerprint(implementation, now)):
            return now
    return None
