"""Nightly runs: a job computed afresh, and held to a baseline."""

import html
import json
import logging
import os
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pyarrow.fs
import requests

from rumorray.analysis.outcomes import read_outcomes, with_one_metric
from rumorray.analysis.regressions import against_baseline, has_regressed
from rumorray.analysis.selection import one_version
from rumorray.analysis.staleness import mark_stale, stored_datasets
from rumorray.analysis.summary import summarise
from rumorray.api.reporting import write_report
from rumorray.api.runs import compute
from rumorray.api.stored import current_rows
from rumorray.errors import UserError
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import Job, load_job
from rumorray.report.formats import render
from rumorray.report.night import night_summary
from rumorray.report.page import check_folder
from rumorray.storage import Location, home, scratch_folder
from rumorray.store.baselines import Baselines
from rumorray.store.results import Store

log = logging.getLogger(__name__)

_NIGHTLY = "nightly"  # the `job` of every nightly result; the run's id names the job file
_WEBHOOK_SECONDS = 20


@dataclass(frozen=True)
class Night:
    run_id: str
    cells: pd.DataFrame  # each beside its baseline, with `worse`, `slower` and `unchecked`
    failures: int

    @property
    def regressed(self) -> bool:
        """Or could not be shown not to have."""
        return bool(has_regressed(self.cells).any())

    @property
    def summary(self) -> str:
        return night_summary(self.run_id, self.cells, self.failures)


def nightly(
    job: str | Path = _NIGHTLY, *, day: date | None = None, report: str | Path | None = None, overwrite: bool = False
) -> Night:
    """Compute the job as that day's run, by default today's in UTC, and compare it with the accepted baseline.

    A run of the same day is resumed; nothing of another day is reused. The first whole run becomes the baseline.
    The report goes to `report`, or else into RUMORRAY_HOME, and the summary to RUMORRAY_WEBHOOK if that is set.
    """
    chosen = load_job(job)
    if report is not None:
        check_folder(Path(report).expanduser(), overwrite)
    run_id = f"{day or datetime.now(UTC).date()}-{chosen.name}"
    store, baselines = Store(home(), run_id), Baselines(home(), chosen.name)
    baseline = baselines.current()
    rows = compute(Job(_NIGHTLY, chosen.grids), requests_of(chosen, store.home), store)
    cells = _compared(rows, rows[:0] if baseline is None else baseline.to_pandas(), chosen)
    night = Night(run_id, cells, failures=int((rows["status"] != "ok").sum()))
    if baseline is None and not night.failures:
        baselines.accept(store.read(result_key=rows["result_key"]))
        log.info("There was no baseline, so this run is now the baseline.")
    _notify(night)
    if report is None:
        _write_report_into(store.home / "report")
    else:
        write_report(report, overwrite=overwrite)
    return night


def accept_baseline(job: str | Path = _NIGHTLY) -> str:
    """Hold later nights to the job's latest nightly run, and give that run's id."""
    chosen, store = load_job(job), Store(home())
    name = chosen.name
    runs = store.read(["run_id"], every_run=True, job=[_NIGHTLY])["run_id"].unique().to_pylist()
    run_id = max((run for run in runs if run[len("YYYY-MM-DD-") :] == name), default=None)
    if run_id is None:
        raise UserError(f"The job '{name}' has no nightly run to accept. Run `rumorray nightly` first.")
    rows = Store(store.home, run_id).read()
    # A day's run also holds what the job asked for before, if it was repeated after an edit.
    rows = rows.take(one_version(current_rows(rows.to_pandas(), chosen)).index.to_numpy())
    if not len(rows):
        raise UserError(f"The job has changed since the run {run_id}. Run `rumorray nightly` again, then accept it.")
    if failures := sum(status != "ok" for status in rows["status"].to_pylist()):
        raise UserError(f"The run {run_id} has {failures} failed results. Repeat it until it is whole, then accept it.")
    Baselines(store.home, name).accept(rows)
    return str(run_id)


def _compared(tonight: pd.DataFrame, baseline: pd.DataFrame, job: Job) -> pd.DataFrame:
    """Each draw of a split is held to its own baseline, pooled or not."""
    store, datasets = Store(home()), stored_datasets(home())
    both = pd.concat([tonight, mark_stale(baseline, store.home, datasets, job)], ignore_index=True)
    both = with_one_metric(both.assign(split_seeds=""), store, datasets)
    sides = both[: len(tonight)], both[len(tonight) :]
    now, before = (read_outcomes(store, rows, summarise(rows)) for rows in sides)
    return against_baseline(*sides, now, before)


def _notify(night: Night) -> None:
    if url := os.environ.get("RUMORRAY_WEBHOOK"):
        # Chat services read angle brackets in `text` as mentions and links.
        text, cells = html.escape(night.summary, quote=False), json.loads(render(night.cells, "json"))
        message = {"text": text, "run_id": night.run_id, "regressed": night.regressed, "failures": night.failures}
        try:
            requests.post(url, json=message | {"cells": cells}, timeout=_WEBHOOK_SECONDS).raise_for_status()
        except requests.RequestException as error:
            # The error's own text holds the URL, which is a secret.
            log.error("The summary did not reach RUMORRAY_WEBHOOK (%s).", type(error).__name__)


def _write_report_into(folder: Location) -> None:
    if folder.is_local:
        write_report(folder.path, overwrite=True)  # in RUMORRAY_HOME it is ours
        return
    with scratch_folder() as scratch:
        write_report(draft := str(scratch / "report"))
        pyarrow.fs.copy_files(draft, folder.path, destination_filesystem=folder.filesystem)
