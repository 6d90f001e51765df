"""Reading results. This imports neither Ray nor torch."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rumorray.analysis.outcomes import with_one_metric
from rumorray.analysis.selection import of_job, one_version, told_apart
from rumorray.analysis.staleness import mark_stale, stored_datasets
from rumorray.analysis.summary import beside_published, in_reading_order, summarise
from rumorray.experiment.job import Job, Published, load_job, shipped_jobs
from rumorray.storage import home
from rumorray.store.results import Store
from rumorray.store.schema import WITHOUT_LISTS

_SINGLE_SEEDS_ONLY = {"score_key", "precision", "device", "hardware", "versions"}
_FOR_SUMMARY = [name for name in WITHOUT_LISTS if name not in _SINGLE_SEEDS_ONLY]


def results(job: str | Path | None = None, *, per_seed: bool = False, all_versions: bool = False) -> pd.DataFrame:
    """Stored results, with a row a cell or a row a seed. Scores are fractions.

    A cell whose code or data has changed since is marked `stale`, and gives way to a current one
    unless `all_versions`.
    """
    chosen = None if job is None else load_job(job)
    if per_seed:
        return stored_rows(chosen, all_versions=all_versions)
    # Cells are put in order, and not their far more numerous seeds.
    return in_reading_order(summary_beside_papers(_selected(chosen, _FOR_SUMMARY, all_versions), chosen))


def stored_rows(job: Job | None, *, all_versions: bool = False) -> pd.DataFrame:
    return in_reading_order(_selected(job, WITHOUT_LISTS, all_versions))


def _selected(job: Job | None, columns: Sequence[str], all_versions: bool) -> pd.DataFrame:
    rows = current_rows(Store(home()).read(columns).to_pandas(), job)
    return presented(rows if all_versions else one_version(rows))


def current_rows(rows: pd.DataFrame, job: Job | None) -> pd.DataFrame:
    """The job's rows, or all, each with whether it is `stale`."""
    rows = mark_stale(rows, home(), datasets := stored_datasets(home()), job)
    return rows if job is None else of_job(rows, job, datasets)


def presented(rows: pd.DataFrame) -> pd.DataFrame:
    """Fit for one table: with one metric a dataset, and one model a label."""
    return with_one_metric(told_apart(rows), Store(home()), stored_datasets(home()))


def summary_beside_papers(rows: pd.DataFrame, job: Job | None) -> pd.DataFrame:
    return beside_published(summarise(rows), published_tables(job))


def published_tables(job: Job | None) -> list[Published]:
    """Those of the built-in jobs, and then of this one."""
    jobs = [*map(load_job, shipped_jobs()), *([job] if job else [])]
    return [table for each in jobs for grid in each.grids for table in grid.reported]
