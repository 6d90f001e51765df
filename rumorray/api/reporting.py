"""Comparing models and writing the report, from stored results. This imports neither Ray nor torch."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rumorray.analysis.comparison import compare_pairs
from rumorray.analysis.filters import Filters, Names, are_of_models
from rumorray.analysis.outcomes import SETTING, Outcome, grouped, with_scores
from rumorray.analysis.published import PublishedFigures
from rumorray.api.stored import current_rows, job_named, outcomes_of, published_tables, stored_rows
from rumorray.data.dataset import stored_names
from rumorray.errors import UserError
from rumorray.experiment.job import Job
from rumorray.progress import progress
from rumorray.report.audited import AuditedSplit, Audits
from rumorray.report.comparisons import comparison_row
from rumorray.storage import home
from rumorray.store.results import Store

log = logging.getLogger(__name__)


def compare(
    model_a: str,
    model_b: str,
    job: str | Path | None = None,
    *,
    datasets: Names = None,
    models: Names = None,
    splits: Names = None,
    history: Names = None,
    deadlines: Names = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """A paired test of A against B in each setting where both have results, by `metric` or else the dataset's own.

    Scores are fractions. `p_adjusted` and `verdict` allow for the number of rows; `low` and `high` do not.
    The columns that start with `posts_` are of a test over seeds and posts, which holds for the test events only.
    The filters are those of `results`.
    """
    chosen = job_named(job)
    rows = stored_rows(chosen, Filters(datasets, models, splits, history, deadlines, metric))
    first, second = (set(rows["model"][are_of_models(rows, [name])]) for name in (model_a, model_b))
    if first & second:
        raise UserError(f"'{model_a}' and '{model_b}' name the same model. Give each variant a `label` in its job.")
    pairs = [
        (a, b)
        for group in grouped(outcomes_of(rows[rows["model"].isin(first | second)], chosen))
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
    return pd.DataFrame(map(comparison_row, compare_pairs(paired), compare_pairs(paired, by_event=False)))


def write_report(
    out: str | Path,
    job: str | Path | None = None,
    *,
    datasets: Names = None,
    models: Names = None,
    splits: Names = None,
    history: Names = None,
    deadlines: Names = None,
    metric: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write `index.html`, `figures/` and `tables/` into the folder `out`, and give the page's path.

    The filters are those of `results`.
    """
    from rumorray.report import page, sections  # `compare` need not wait for matplotlib

    folder, chosen = Path(out).expanduser(), job_named(job)
    page.check_folder(folder, overwrite)  # a folder that cannot be used is refused before the work
    rows = stored_rows(chosen, filters := Filters(datasets, models, splits, history, deadlines, metric))
    outcomes, published = outcomes_of(rows, chosen), PublishedFigures(published_tables(chosen))
    content = sections.sections_of(rows, outcomes, published, _audits(outcomes), _nights(rows, chosen), Store(home()))
    with progress("Figures and tables", len(page.exhibits_of(content))) as advance:
        return page.write_page(
            folder, content, advance, overwrite, **sections.heading(rows, chosen.name if chosen else None, filters)
        )


def _nights(rows: pd.DataFrame, job: Job | None) -> pd.DataFrame:
    """Each nightly run's own results for the models and settings that `rows` has, by the same metric."""
    nights = current_rows(Store(home()).read(every_run=True, job=["nightly"]).to_pandas(), job)
    nights = nights[nights["model"].isin([label.partition("#")[0] for label in rows["model"].unique()])]
    settings = rows[[*SETTING, "metric"]].drop_duplicates()
    return with_scores(nights.drop(columns="metric").merge(settings), Store(home()))


def _audits(outcomes: Sequence[Outcome]) -> Audits:
    """For each split that has a leaderboard. A dataset that is not stored here is never downloaded for this."""
    from rumorray.api.auditing import audit

    stored, audits = set(stored_names(home())), {}
    splits = dict.fromkeys(AuditedSplit.of(outcome.cell) for outcome in outcomes)
    wanted = [each for each in splits if {each.dataset, each.test_dataset} <= stored]
    with progress("Audits", len(wanted)) as advance:
        for each in wanted:
            try:
                audits[each] = audit(**each._asdict())
            except UserError as error:
                log.warning("The report has no audit of the %s split of %s: %s", each.split, each.test_dataset, error)
            advance(1)
    return audits
