"""A nightly run, worded for people."""

import pandas as pd

from rumorray.report.scores import dataset_title, model_title, percent


def night_table(cells: pd.DataFrame) -> pd.DataFrame:
    rows = cells.to_dict("records")
    return pd.DataFrame(
        {
            "dataset": [dataset_title(row) for row in rows],
            **{axis: cells[axis] for axis in ("split", "history", "deadline")},
            "model": [model_title(row) for row in rows],
            "metric": cells["metric"],
            "baseline": cells["baseline"].map(percent),
            "tonight": cells["tonight"].map(percent),
            "time": cells["slowdown"].map("{:.2f}x".format, na_action="ignore"),
            "verdict": [_verdict(row["worse"], row["slower"], row["seeds"]) for row in rows],
            "changed": cells["changed"],
        }
    )


def night_summary(run_id: str, cells: pd.DataFrame, failures: int) -> str:
    regressed = cells[cells["worse"] | cells["slower"]].reset_index(drop=True)
    lines = [f"rumorray {run_id}: {len(cells)} cells, {len(regressed)} regressed, {failures} results failed."]
    for row in night_table(regressed).to_dict("records"):
        pace = f", time {row['time']}" if pd.notna(row["time"]) else ""
        lines.append(
            f"{row['model']} on {row['dataset']} ({row['split']}, {row['history']}) is {row['verdict']}: "
            f"{row['metric']} {row['baseline']} to {row['tonight']}{pace}. "
            f"Changed: {row['changed'] or 'nothing on record'}."
        )
    return "\n".join(lines)


def _verdict(worse: bool, slower: bool, seeds: int) -> str:
    if seeds < 2:
        return "one seed cannot tell" if seeds else "no baseline"
    return " and ".join(word for word, holds in (("worse", worse), ("slower", slower)) if holds) or "ok"
