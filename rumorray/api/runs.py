"""Running jobs."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from rumorray.analysis.summary import in_reading_order
from rumorray.api.stored import presented, summary_beside_papers
from rumorray.append_only import stamp
from rumorray.errors import UserError
from rumorray.experiment import plan as planning
from rumorray.experiment.fits import Cell
from rumorray.experiment.grid import Request, requests_of
from rumorray.experiment.job import Job, load_job
from rumorray.experiment.overrides import Overrides
from rumorray.progress import progress
from rumorray.storage import home
from rumorray.store.results import Store
from rumorray.wording import counted

log = logging.getLogger(__name__)


def run(
    job: str | Path,
    *,
    datasets: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    add_models: Sequence[str] = (),
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    fresh: bool = False,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Compute what the store lacks of a job, or all of it if `fresh`, and give a row for each of its cells.

    Seeds that fail are counted in `failed`, with a reason in `error`; the rest are kept. With `dry_run`
    nothing is computed, and the rows say what is stored and how many seconds the rest should take.
    """
    chosen = Overrides(datasets, models, add_models, seeds, settings or {}).applied_to(load_job(job))
    store = Store(home())
    requests = requests_of(chosen, store.home)
    if dry_run:
        return _forecast(requests, planning.plan(requests, store, fresh=fresh))
    return summary_beside_papers(presented(compute(chosen, requests, store, fresh=fresh)), chosen)


def prefetch(
    job: str | Path,
    *,
    datasets: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    add_models: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> dict[str, str]:
    """Download a job's datasets, vectors and encoders for nodes with no network.

    Gives the reason for each model that could not be had.
    """
    chosen = Overrides(datasets, models, add_models, None, settings or {}).applied_to(load_job(job))
    return {request.cell.model: request.unavailable for request in requests_of(chosen, home()) if request.unavailable}


def compute(job: Job, requests: list[Request], store: Store, *, fresh: bool = False) -> pd.DataFrame:
    """Fill the requested cells, and give a row for each of their seeds."""
    _report_not_applicable(requests)
    plan, run_id = planning.plan(requests, store, fresh=fresh), store.only_run or stamp()
    planning.share(plan.shared, store, job.name)
    store.append([score.row(job.name, run_id, status="failed", error=reason) for score, reason in plan.unavailable])
    stored = counted(len(plan.stored) + len(plan.shared), "result")
    log.info("Stored already: %s. To train: %s.", stored, counted(len(plan.fits), "fit"))
    if plan.fits:
        # Importing Ray takes seconds.
        from rumorray.cluster.sweep import Sweep

        with progress("Fits", len(plan.fits)) as advance:
            Sweep(store, job.name, run_id, advance).run(plan.fits)
        store.compact()
    keys = [score.result_key for request in requests if not request.not_applicable for score in request.scores()]
    # A fresh run answers for its own failures, even where an earlier one succeeded.
    rows = (Store(store.home, run_id) if fresh else store).read(result_key=keys).to_pandas()
    for (model, error), count in Counter(zip(rows["model"], rows["error"], strict=True)).items():
        if pd.notna(error):
            log.error("%s failed (%s): %s", model, counted(count, "result"), error)
    return in_reading_order(rows.assign(stale=False))


def _report_not_applicable(requests: list[Request]) -> None:
    reasons = Counter(request.not_applicable for request in requests if request.not_applicable)
    if reasons.total() == len(requests):
        raise UserError(f"No cell of the job applies: {'; '.join(reasons)}.")
    for reason, count in reasons.items():
        models = dict.fromkeys(request.cell.model for request in requests if request.not_applicable == reason)
        log.warning("Not applicable (%s of %s): %s.", counted(count, "cell"), ", ".join(models), reason)


def _forecast(requests: list[Request], plan: planning.Plan) -> pd.DataFrame:
    stored = Counter(score.cell for score in plan.stored + plan.shared)
    seconds: dict[Cell, float] = {request.cell: 0.0 for request in requests}
    for fit in plan.fits:
        seconds[fit.scores[0].cell] += fit.seconds  # the fit's other cells come free
    return pd.DataFrame(
        asdict(request.cell)
        | {
            "seeds": request.seeds,
            "stored": stored[request.cell],
            "estimated_seconds": seconds[request.cell],
            "note": f"not applicable: {request.not_applicable}" if request.not_applicable else request.unavailable,
        }
        for request in requests
    )
