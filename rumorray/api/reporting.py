"""Comparing models and writing the report, from stored results. This imports neither Ray nor torch."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from rumorray.analysis.audit.result import Audit
from rumorray.analysis.comparison import Comparison, compare_pairs
from rumorray.analysis.outcomes import SETTING, Outcome, grouped, read_outcomes, with_one_metric
from rumorray.analysis.published import PublishedFigures
from rumorray.analysis.selection import of_models
from rumorray.analysis.staleness import stored_datasets
from rumorray.api.stored import current_rows, published_tables, stored_rows, summary_beside_papers
from rumorray.data.dataset import stored_names
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.experiment.job import Job, load_job
from rumorray.experiment.pools import seeds_in
from rumorray.progress import progress
from rumorray.report.scores import model_title
from rumorray.storage import home
from rumorray.store.results import Store

log = logging.getLogger(__name__)


def compare(model_a: str, model_b: str, job: str | Path | None = None, *, metric: str | None = None) -> pd.DataFrame:
    """A paired test of A against B in each setting where both have results, by `metric` or else the dataset's own.

    Scores are fractions. `p_adjusted` and `verdict` allow for the number of rows; `low` and `high` do not.
    """
    if metric is not None:
        metrics.find(metric)
    chosen = None if job is None else load_job(job)
    rows = _rows(chosen)
    first, second = (set(of_models(rows, [name])["model"]) for name in (model_a, model_b))
    if first & second:
        raise UserError(f"'{model_a}' and '{model_b}' name the same model. Give each variant a `label` in its job.")
    pairs = [
        (a, b)
        for group in grouped(_outcomes(rows[rows["model"].isin(first | second)], chosen))
        for a in group
        for b in group
        if a.cell["model"] in first and b.cell["model"] in second
    ]
    if not pairs:
        raise UserError(f"'{model_a}' and '{model_b}' have no finished setting in common. Run them in one job.")
    paired = [(a, b) for a, b in pairs if a.posts == b.posts]
    if not paired:
        raise UserError(f"'{model_a}' and '{model_b}' were scored on different versions of the data. Run them again.")
    if len(paired) < len(pairs):
        log.warning("Left out: %d pairs that were scored on different versions of the data.", len(pairs) - len(paired))
    if metric and not (paired := [(a, b) for a, b in paired if metrics.applies(metric, a.posts.positive)]):
        raise UserError(f"{metric} needs a dataset with a positive class. Use macro_f1 or accuracy.")
    return pd.DataFrame(map(_comparison_row, compare_pairs(paired, metric)))


def write_report(
    out: str | Path, job: str | Path | None = None, *, models: Sequence[str] | None = None, overwrite: bool = False
) -> Path:
    """Write `index.html`, `figures/` and `tables/` into the folder `out`, and give the page's path."""
    from rumorray.report import page, sections  # `compare` need not wait for matplotlib

    folder, chosen = Path(out).expanduser(), None if job is None else load_job(job)
    page.check_folder(folder, overwrite)  # a folder that cannot be used is refused before the work
    rows = _rows(chosen) if models is None else of_models(_rows(chosen), models)
    outcomes, published = _outcomes(rows, chosen), PublishedFigures(published_tables(chosen))
    content = sections.sections_of(rows, outcomes, published, _audits(outcomes), _nights(rows, chosen))
    made = f"Written on {datetime.now(UTC):%Y-%m-%d} by rumorray {metadata.version('rumorray')}."
    with progress("Figures and tables", len(page.exhibits_of(content))) as advance:
        return page.write_page(
            folder, content, advance, overwrite, **sections.heading(rows, chosen.name if chosen else None, made)
        )


def _rows(job: Job | None) -> pd.DataFrame:
    rows = stored_rows(job)
    if rows.empty:
        which = f" of job '{job.name}'" if job else ""
        raise UserError(f"No results{which} are stored yet. Compute some with `rumorray run`.")
    return rows


def _outcomes(rows: pd.DataFrame, job: Job | None) -> list[Outcome]:
    outcomes = read_outcomes(Store(home()), rows, summary_beside_papers(rows, job))
    scored = [each for each in outcomes if metrics.applies(each.metric, each.posts.positive)]
    if len(scored) < len(outcomes):
        log.warning("Left out: %d cells from before their dataset had a positive label.", len(outcomes) - len(scored))
    return scored


def _nights(rows: pd.DataFrame, job: Job | None) -> pd.DataFrame:
    """Each nightly run's own results for the models that `rows` has."""
    nights = current_rows(Store(home()).read(every_run=True, job=["nightly"]).to_pandas(), job)
    nights = nights[nights["model"].isin([label.partition("#")[0] for label in rows["model"].unique()])]
    return with_one_metric(nights, Store(home()), stored_datasets(home()))


def _audits(outcomes: Sequence[Outcome]) -> dict[tuple[str, str, int], Audit]:
    """For each split that has a leaderboard. A dataset that is not stored here is never downloaded for this."""
    from rumorray.api.auditing import audit

    cells = [outcome.cell for outcome in outcomes if outcome.cell["dataset"] == outcome.cell["test_dataset"]]
    stored, audits = stored_names(home()), {}
    splits = dict.fromkeys(
        (cell["dataset"], cell["split"], seeds_in(cell["split_seed"])[0]) for cell in cells if cell["dataset"] in stored
    )
    with progress("Audits", len(splits)) as advance:
        for dataset, split, seed in splits:
            try:
                audits[dataset, split, seed] = audit(dataset, split=split, split_seed=seed)
            except UserError as error:
                log.warning("The report has no audit of the %s split of %s: %s", split, dataset, error)
            advance(1)
    return audits


def _comparison_row(found: Comparison) -> dict[str, Any]:
    sides, gap = {"a": found.first, "b": found.second}, found.gap
    verdicts = {"higher": f"{found.first.cell['model']} is better", "lower": f"{found.second.cell['model']} is better"}
    return {
        **{axis: found.first.cell[axis] for axis in SETTING},
        **{f"model_{side}": model_title(outcome.cell) for side, outcome in sides.items()},
        "metric": found.metric,
        **{f"score_{side}": outcome.resampled(found.metric).estimate for side, outcome in sides.items()},
        "difference": gap.estimate,
        **{name: getattr(gap, name) for name in ("low", "high", "p_value")},
        "p_adjusted": found.p_adjusted,
        "verdict": verdicts.get(found.verdict, found.verdict),
        "events": gap.events,
        "effective_events": gap.effective_events,
        **{f"seeds_{side}": outcome.cell["seeds"] for side, outcome in sides.items()},
        "stale": any(outcome.cell["stale"] for outcome in sides.values()),
    }
