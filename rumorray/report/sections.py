"""The report's heading, and its sections in order."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rumorray.analysis.audit.result import Audit
from rumorray.analysis.outcomes import Outcome
from rumorray.analysis.published import PublishedFigures
from rumorray.report.audits import audit_section
from rumorray.report.board import Audits
from rumorray.report.content import Section
from rumorray.report.contrasts import history_section, separation_section
from rumorray.report.early import early_section
from rumorray.report.leaderboards import leaderboard_sections
from rumorray.report.nights import nightly_section
from rumorray.report.provenance import provenance_section
from rumorray.report.wording import STALE_MARK
from rumorray.wording import counted


def heading(rows: pd.DataFrame, job: str | None, made: str) -> dict[str, Any]:
    finished = rows[rows["status"] == "ok"]
    datasets = {*finished["dataset"], *finished["test_dataset"]}
    extent = f"{counted(finished['model'].nunique(), 'model')} on {counted(len(datasets), 'dataset')}"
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
    rows: pd.DataFrame, outcomes: Sequence[Outcome], published: PublishedFigures, audits: Audits, nights: pd.DataFrame
) -> list[Section]:
    # Datasets that cannot tell models apart come last.
    weak = {each.cell["test_dataset"] for each in outcomes if each.interval().too_few}
    outcomes = sorted(outcomes, key=lambda outcome: outcome.cell["test_dataset"] in weak)
    whole = [outcome for outcome in outcomes if outcome.cell["deadline"] == "all"]
    boards, transfer, claims = leaderboard_sections(whole, published, audits)
    # One audit a dataset. That of a mixed split would find little but the mixing.
    main_audits: dict[str, Audit] = {}
    for audit in sorted(audits.values(), key=lambda audit: (audit.split != "published", audit.split == "mixed")):
        main_audits.setdefault(audit.dataset, audit)
    return [
        boards,
        separation_section(whole),
        history_section(whole),
        early_section(outcomes),
        transfer,
        claims,
        audit_section(main_audits.values()),
        nightly_section(nights),
        provenance_section(rows),
    ]
