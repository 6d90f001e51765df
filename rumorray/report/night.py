"""A nightly run, worded for people."""

from typing import Any

import pandas as pd

from rumorray.analysis.regressions import has_regressed
from rumorray.analysis.summary import records
from rumorray.report.scores import cell_columns, percent
from rumorray.report.wording import setting_title


def night_table(cells: pd.DataFrame) -> pd.DataFrame:
    return cell_columns(cells).assign(
        metric=cells["metric"],
        baseline=cells["baseline"].map(percent),
        tonight=cells["tonight"].map(percent),
        time=cells["slowdown"].map("{:.2f}x".format, na_action="ignore"),
        verdict=[_verdict(cell) for cell in records(cells)],
        changed=cells["changed"],
    )


def night_summary(run_id: str, cells: pd.DataFrame, failures: int) -> str:
    regressed = cells[has_regressed(cells)]
    unchecked, new = int((cells["unchecked"] != "").sum()), int(cells["baseline"].isna().sum())
    counts = [f"{len(cells)} cells", f"{len(regressed) - unchecked} regressed"]
    counts += [f"{unchecked} could not be checked"] * bool(unchecked) + [f"{new} have no baseline"] * bool(new)
    lines = [f"rumorray {run_id}: {', '.join(counts)}, {failures} results failed."]
    for cell, row in zip(records(regressed), records(night_table(cells).loc[regressed.index]), strict=True):
        pace = f", time {row['time']}" if pd.notna(row["time"]) else ""
        lines.append(
            f"{row['model']} on {setting_title(cell)} is {row['verdict']}: "
            f"{row['metric']} {row['baseline'] or 'none'} to {row['tonight'] or 'none'}{pace}. "
            f"Changed: {row['changed'] or 'nothing on record'}."
        )
    return "\n".join(lines + ["If that is as meant, run `rumorray nightly --accept`."] * bool(unchecked))


def _verdict(cell: dict[str, Any]) -> str:
    if cell["unchecked"] or not cell["seeds"]:
        return str(cell["unchecked"] or ("failed" if pd.isna(cell["tonight"]) else "no baseline"))
    return " and ".join(word for word in ("worse", "slower") if cell[word]) or "ok"
