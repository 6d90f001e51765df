"""Results worded for people: percentages, with only the columns that tell rows apart."""

from typing import Any

import pandas as pd

from rumorray.analysis.summary import records, score_names
from rumorray.evaluation import metrics
from rumorray.report.titles import model_titles

# Shown unless every row has this value.
USUAL = {"split_seed": 0, "part": "test", "deadline": "all"}


def score_title(metric: str) -> str:
    return metrics.find(metric).title


def score_table(results: pd.DataFrame) -> pd.DataFrame:
    """From `rumorray.results`, with a row a cell, a seed or an event."""
    rows = records(results)
    table = cell_columns(results)
    if "event" in results:
        table = table.assign(event=results["event"], posts=results["test_threads"])
    for score in score_names(results):
        title = score_title(score)
        if score == "accuracy" or (score in results and results[score].notna().any()):
            table[title] = [percent(row[score], row.get(f"{score}_sd")) for row in rows]
        if f"paper_{score}" in results and results[f"paper_{score}"].notna().any():
            table[f"paper's {title}"] = results[f"paper_{score}"].map(percent)
    if "seed" in results:
        table["seed"] = results["seed"]
        if results["split_seeds"].any():  # a draw can be stored both alone and in a pool
            table["pooled split seeds"] = results["split_seeds"]
    else:
        table["seeds"] = [seed_count(row) for row in rows]
    notes = [_note(row) for row in rows]
    return table.assign(note=notes) if any(notes) else table


def forecast_table(cells: pd.DataFrame) -> pd.DataFrame:
    """From a dry run."""
    return cell_columns(cells).assign(
        stored=cells["stored"].astype(str) + " of " + cells["seeds"].astype(str),
        seconds=cells["estimated_seconds"].round().astype(int),
        note=cells["note"],
    )


def percent(mean: float, spread: float | None = None) -> str:
    if pd.isna(mean):
        return ""
    return f"{100 * mean:.1f}" if spread is None or pd.isna(spread) else f"{100 * mean:.1f} ± {100 * spread:.1f}"


def percent_within(estimate: float, low: float, high: float, sign: str = "") -> str:
    """As in `62.0 [44.1, 77.0]`. A `sign` of "+" is for differences."""
    return f"{100 * estimate:{sign}z.1f} [{100 * low:{sign}z.1f}, {100 * high:{sign}z.1f}]"


def p_text(p_value: float) -> str:
    return "" if pd.isna(p_value) else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def seed_count(row: dict[Any, Any]) -> str:
    return f"{row['seeds']} of {row['seeds'] + row['failed']}" if row.get("failed") else f"{row['seeds']}"


def dataset_title(row: dict[Any, Any]) -> str:
    return (
        f"{row['dataset']}" if row["dataset"] == row["test_dataset"] else f"{row['dataset']} to {row['test_dataset']}"
    )


def cell_columns(results: pd.DataFrame) -> pd.DataFrame:
    """Those that tell the rows' cells apart."""
    return setting_columns(results).assign(model=model_titles(results))


def setting_columns(results: pd.DataFrame) -> pd.DataFrame:
    rows = records(results)
    table = pd.DataFrame({"dataset": [dataset_title(row) for row in rows]}, index=results.index)
    for axis in ("split", "split_seed", "part", "history", "deadline"):
        if (results[axis] != USUAL.get(axis)).any():
            table[axis.replace("_", " ")] = results[axis]
    return table


def _note(row: dict[Any, Any]) -> str:
    notes = ["stale"] if row["stale"] else []
    if pd.notna(row["absent_labels"]):
        notes.append(f"test lacks {row['absent_labels']}")
    if pd.notna(row.get("error")):
        notes.append("failed")
    return "; ".join(notes)
