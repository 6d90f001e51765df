"""Searching for settings."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rumorray.experiment.fits import as_json
from rumorray.experiment.job import load_job
from rumorray.experiment.overrides import Overrides
from rumorray.experiment.studies import Study, studies_of
from rumorray.experiment.trials import Trial, winner
from rumorray.experiment.winners import job_text
from rumorray.output import Output
from rumorray.progress import progress
from rumorray.storage import home

log = logging.getLogger(__name__)


def tune(
    job: str | Path,
    *,
    out: str | Path | None = None,
    trials: int | None = None,
    datasets: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Search each model's settings on each dataset and fold by dev score, and give a row for each trial.

    Stored trials count, so a rerun resumes. Each search's winner is marked `best`, and written to the job
    file `out`: by default JOB-tuned.yaml, in the current folder.
    """
    keys = {**(settings or {}), **({} if trials is None else {"trials": trials})}
    chosen = Overrides(datasets, models, (), seeds, keys).applied_to(load_job(job))
    output = Output(out or f"{chosen.name}-tuned.yaml", "tune", overwrite, [Path(job).expanduser()])
    studies = studies_of(chosen, home())
    _complete(studies)
    found = [(study, study.store.read()) for study in studies]
    for study, tried in found:
        for error, count in Counter(trial.error for trial in tried if trial.error).items():
            log.error("%s: %d trials failed: %s", study.title, count, error)
    winners = [(study, best) for study, tried in found if (best := winner(tried))]
    if text := job_text(winners, output.path.resolve().parent):
        output.write(text.encode())
        log.info("To score the winning settings on test: rumorray run %s", output.path)
    return pd.concat([_frame(study, tried) for study, tried in found], ignore_index=True)


def _complete(studies: list[Study]) -> None:
    # Cells that differ in an axis that their model ignores share one search.
    distinct = {(study.store, study.grid.trials): study for study in studies}.values()
    missing = sum(study.remaining(study.store.read()) for study in distinct)
    log.info("Searches: %d. Trials to run: %d.", len(distinct), missing)
    if missing:
        from rumorray.cluster.runtime import connected  # importing Ray takes seconds
        from rumorray.cluster.search import search

        with connected() as cluster, progress("Trials", missing) as advance:
            for study in distinct:
                if study.remaining(study.store.read()):
                    search(study, cluster, advance)


def _frame(study: Study, tried: list[Trial]) -> pd.DataFrame:
    cell, best = vars(study.request.cell), winner(tried)
    return pd.DataFrame(
        {name: cell[name] for name in ("dataset", "test_dataset", "split", "split_seed", "history", "model")}
        | {
            "fold": study.fold + 1,
            "trial": number,
            "status": trial.status,
            "best": trial is best,
            "metric": study.setup.data.test.metric,
            "dev_score": float("nan") if trial.error else trial.score,
            "dev_score_sd": pd.Series(trial.scores, dtype=float).std(),
            "seeds": len(trial.scores),
            "settings": as_json(trial.settings),
            "seconds": trial.seconds,
            "error": trial.error,
        }
        for number, trial in enumerate(tried, start=1)
    )
