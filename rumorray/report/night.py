"""A nightly run, worded for people."""

import pandas as pd

from rumorray.analysis.summary import records
from rumorray.report.scores import cell_columns, percent
from rumorray.report.wording import setting_title


def night_table(cells: pd.DataFrame) -> pd.DataFrame:
    return cell_columns(cells).assign(
        metric=cells["metric"],
        baseline=cells["baseline"].map(percent),
        tonight=cells["tonight"].map(percent),
        time=cells["slowdown"].map("{:.2f}x".format, na_action="ignore"),
        verdict=[_verdict(cell["worse"], cell["slower"], cell["seeds"]) for cell in records(cells)],
        changed=cells["changed"],
    )


def night_summary(run_id: str, cells: pd.DataFrame, failures: int) -> str:
    regressed = cells[cells["worse"] | cells["slower"]]
    lines = [f"rumorray {run_id}: {len(cells)} cells, {len(regressed)} regressed, {failures} results failed."]
    for cell, row in zip(records(regressed), records(night_table(regressed)), strict=True):
        pace = f", time {row['time']}" if pd.notna(row["time"]) else ""
        lines.append(
            f"{row['model']} on {setting_title(cell)} is {row['verdict']}: "
            f"{row['metric']} {row['baseline']} to {row['tonight']}{pace}. "
            f"Changed: {row['changed'] or 'nothing on record'}."
        )
    return "\n".join(lines)


def _verdict(worse: bool, slower: bool, seeds: int) -> str:
    if seeds < 2:
        return "one seed cannot tell" if seeds else "no baseline"
    return " and ".join(word for word, holds in (("worse", worse), ("slower", slower)) if holds) or "ok"
