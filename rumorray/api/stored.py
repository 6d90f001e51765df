"""Reading results. This imports neither Ray nor torch."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rumorray.analysis.breakdowns import event_scores
from rumorray.analysis.filters import Filters, Names
from rumorray.analysis.outcomes import Outcome, read_outcomes, with_one_metric
from rumorray.analysis.selection import of_job, one_version, told_apart
from rumorray.analysis.staleness import Datasets, mark_stale, stored_datasets
from rumorray.analysis.summary import beside_published, in_reading_order, summarise
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.experiment.job import Job, Published, load_job, shipped_jobs
from rumorray.report.titles import model_titles
from rumorray.storage import home
from rumorray.store.results import Store
from rumorray.store.schema import WITHOUT_LISTS

log = logging.getLogger(__name__)

_SINGLE_SEEDS_ONLY = {"score_key", "precision", "device", "hardware", "versions"}
_FOR_SUMMARY = [name for name in WITHOUT_LISTS if name not in _SINGLE_SEEDS_ONLY]


def results(
    job: str | Path | None = None,
    *,
    datasets: Names = None,
    models: Names = None,
    splits: Names = None,
    history: Names = None,
    deadlines: Names = None,
    metric: str | None = None,
    per_seed: bool = False,
    per_event: bool = False,
    all_versions: bool = False,
) -> pd.DataFrame:
    """Stored results, with a row a cell, or for each of its seeds or test events. Scores are fractions.

    The lists keep only those datasets, models and settings, and `metric` replaces each dataset's own.
    A cell whose code or data has changed since is marked `stale`, and gives way to a current one
    unless `all_versions`.
    """
    filters, chosen = Filters(datasets, models, splits, history, deadlines, metric), job_named(job)
    if per_seed and per_event:
        raise UserError("Ask for a row a seed or for a row an event, but not both.")
    if per_seed or per_event:
        rows = in_reading_order(_selected(chosen, filters, WITHOUT_LISTS, all_versions))
        return rows if per_seed or rows.empty else _by_event(rows, chosen)
    # Cells are put in order, and not their far more numerous seeds.
    return in_reading_order(summary_beside_papers(_selected(chosen, filters, _FOR_SUMMARY, all_versions), chosen))


def job_named(job: str | Path | None) -> Job | None:
    return None if job is None else load_job(job)


def stored_rows(job: Job | None, filters: Filters) -> pd.DataFrame:
    """A row a seed, for a command that needs some."""
    rows = _selected(job, filters, WITHOUT_LISTS, all_versions=False)
    if rows.empty:
        which = f" of job '{job.name}'" if job else ""
        raise UserError(f"No results{which} are stored yet. Compute some with `rumorray run`.")
    return in_reading_order(rows)


def outcomes_of(rows: pd.DataFrame, job: Job | None) -> list[Outcome]:
    """With their predictions, and in each cell the model's `title`."""
    cells = summary_beside_papers(rows, job)
    outcomes = read_outcomes(Store(home()), rows, cells.assign(title=model_titles(cells)))
    scored = [each for each in outcomes if metrics.applies(each.metric, each.posts.positive)]
    if len(scored) < len(outcomes):
        log.warning("Left out: %d cells from before their dataset had a positive label.", len(outcomes) - len(scored))
    return scored


def _by_event(rows: pd.DataFrame, job: Job | None) -> pd.DataFrame:
    if (events := event_scores(outcomes_of(rows, job))).empty:
        raise UserError("None of these results has test posts with events, so there are no scores by event.")
    return events


def _selected(job: Job | None, filters: Filters, columns: Sequence[str], all_versions: bool) -> pd.DataFrame:
    store, datasets = Store(home()), stored_datasets(home())
    rows = current_rows(store.read(columns).to_pandas(), job, datasets)
    return filters.applied_to(presented(rows if all_versions else one_version(rows), datasets), store)


def current_rows(rows: pd.DataFrame, job: Job | None, datasets: Datasets | None = None) -> pd.DataFrame:
    """The job's rows, or all, each with whether it is `stale`."""
    rows = mark_stale(rows, home(), datasets := datasets or stored_datasets(home()), job)
    return rows if job is None else of_job(rows, job, datasets)


def presented(rows: pd.DataFrame, datasets: Datasets | None = None) -> pd.DataFrame:
    """Fit for one table: with one metric a dataset, and one model a label."""
    return with_one_metric(told_apart(rows), Store(home()), datasets or stored_datasets(home()))


def summary_beside_papers(rows: pd.DataFrame, job: Job | None) -> pd.DataFrame:
    return beside_published(summarise(rows), published_tables(job))


def published_tables(job: Job | None) -> list[Published]:
    """Those of the built-in jobs, and then of this one."""
    jobs = [*map(load_job, shipped_jobs()), *([job] if job else [])]
    return [table for each in jobs for grid in each.grids for table in grid.reported]
