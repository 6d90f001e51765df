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
from rumorray.experiment.folds import DataChoice, drawn
from rumorray.experiment.job import Job
from rumorray.models import own_code
from rumorray.models.registry import find_spec
from rumorray.storage import Location

Datasets = Callable[[str], DatasetInfo | None]  # by name, those that are stored

_CODE = ["model_name", "source", "implementation", "fingerprint"]
_DATA = ["dataset", "test_dataset", "data_digest", "test_digest", "inputs", "split", "split_seed", "folds"]


def stored_datasets(home: Location) -> Datasets:
    names = stored_names(home)
    return cache(lambda name: read_info(home, name) if name in names else None)


def mark_stale(rows: pd.DataFrame, home: Location, job: Job | None = None) -> pd.DataFrame:
    """Add `stale`. Rows of format 1 get today's `model_name` and `source`, and `fingerprint` if it is the same code."""
    names = per_distinct(rows, ["model_name"], lambda row: short_name(row["model_name"]))
    sources = per_distinct(rows, _CODE, lambda row: row["source"] or source_of(row["model_name"]))
    rows, datasets = rows.assign(model_name=names.astype("str"), source=sources.astype("str")), stored_datasets(home)
    named = [entry.name for grid in job.grids for entry in grid.models] if job else []
    recorded = set(rows[["source", "implementation"]].dropna().itertuples(index=False, name=None))
    current = per_distinct(rows, _CODE, lambda row: _current_fingerprint(row, recorded, named))

    def has_changed_data(row: dict[str, Any]) -> bool:
        used = {row["dataset"]: row["data_digest"], row["test_dataset"]: row["test_digest"]}
        inputs = json.loads(row["inputs"] or "{}").items()
        used |= {name.removeprefix(DONOR): digest for name, digest in inputs if name.startswith(DONOR)}
        train, test = datasets(row["dataset"]), datasets(row["test_dataset"])
        if not (train and test) or any(getattr(datasets(name), "digest", None) != each for name, each in used.items()):
            return True
        if row["folds"] is None:  # of format 1, which had no thresholds
            return test.positive is not None or upgrade.saw_final_counts(row, test)
        choices = (DataChoice(train, test, row["split"], row["split_seed"], needs_dev) for needs_dev in (True, False))
        redrawn = all(drawn(choice, home).folds != row["folds"] for choice in choices)
        return redrawn or row["fitted_for"] not in (None, test.metric)

    changed = per_distinct(rows, [*_DATA, "fitted_for", "deadline", "implementation"], has_changed_data)
    fingerprints = current.fillna(rows["fingerprint"]).astype("str")
    return rows.assign(fingerprint=fingerprints, stale=current.isna() | changed.astype(bool))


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
