"""The report's heading, and its sections in order."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import pandas as pd

from rumorray.analysis.audit.result import Audit
from rumorray.analysis.epochs import read_epochs
from rumorray.analysis.filters import Filters
from rumorray.analysis.outcomes import Outcome
from rumorray.analysis.published import PublishedFigures
from rumorray.choices import MIXED_SPLITS
from rumorray.report.audited import Audits
from rumorray.report.audits import audit_section
from rumorray.report.board import Board, ranked_boards
from rumorray.report.charts import Styles
from rumorray.report.content import Section
from rumorray.report.contrasts import history_section, separation_section
from rumorray.report.early import early_section
from rumorray.report.leaderboards import leaderboard_sections
from rumorray.report.nights import nightly_section
from rumorray.report.provenance import Machines, provenance_section
from rumorray.report.sensitivity import sensitivity_section
from rumorray.report.summary import summary_section
from rumorray.report.training import training_section
from rumorray.report.wording import STALE_MARK
from rumorray.store.results import Store
from rumorray.wording import counted


def heading(rows: pd.DataFrame, job: str | None, filters: Filters) -> dict[str, Any]:
    finished = rows[rows["status"] == "ok"]
    datasets = {*finished["dataset"], *finished["test_dataset"]}
    extent = f"{counted(finished['model'].nunique(), 'model')} on {counted(len(datasets), 'dataset')}"
    extent += f" (only {filters})" * bool(str(filters))
    made = f"Written on {datetime.now(UTC):%Y-%m-%d} by rumorray {metadata.version('rumorray')}."
    warnings = []
    if stale := int(finished["stale"].sum()):
        warnings.append(
            f"Stale, and marked {STALE_MARK}: {stale:,} of the results. Their code or data has changed since, or is "
            "not on this machine. Run their job again to renew them."
        )
    if failed := len(rows) - len(finished):
        warnings.append(f"Failed: {counted(failed, 'further result')}. Provenance gives the reasons.")
    return {
        "title": f"rumorray report: {job}" if job else "rumorray report",
        "summary": f"{counted(len(finished), 'result')} of {extent}. {made}",
        "warnings": warnings,
    }


def sections_of(
    rows: pd.DataFrame,
    outcomes: Sequence[Outcome],
    published: PublishedFigures,
    audits: Audits,
    nights: pd.DataFrame,
    store: Store,
) -> list[Section]:
    datasets = ranked_boards(outcomes, audits)
    boards = [board for its in datasets for board in its]
    styles = Styles(outcome.cell["title"] for board in boards for outcome in board.ranked)
    machines = Machines(rows)
    leaderboards, transfer, claims = leaderboard_sections(datasets, published, styles, machines)
    keys = {key for board in boards for outcome in board.with_variants for key in outcome.keys}
    return [
        summary_section(datasets, published),
        leaderboards,
        separation_section(boards, styles),
        history_section(boards, styles),
        early_section(boards, styles),
        transfer,
        claims,
        sensitivity_section(boards, styles),
        training_section(boards, read_epochs(store, rows[rows["result_key"].isin(keys)]), styles),
        audit_section(_main_audits(boards, audits), store.home),
        nightly_section(nights, styles),
        provenance_section(rows, machines),
    ]


def _main_audits(boards: Sequence[Board], audits: Audits) -> list[Audit]:
    """One a dataset: that of its main board. One of a mixed split would find little but the mixing."""
    chosen: dict[str, Audit] = {}
    for audit in (*(board.audit for board in boards if board.audit), *audits.values()):
        if audit.dataset not in chosen or (
            chosen[audit.dataset].split in MIXED_SPLITS and audit.split not in MIXED_SPLITS
        ):
            chosen[audit.dataset] = audit
    return list(chosen.values())
