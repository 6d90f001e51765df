"""Results worded for people: percentages, with only the columns that tell rows apart."""

import json
from typing import Any

import pandas as pd

_TITLES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "f1": "F1"}
# Shown unless every row has this value.
_USUAL = {"split_seed": 0, "part": "test", "deadline": "all"}


def score_table(results: pd.DataFrame) -> pd.DataFrame:
    """From `rumorray.results`, with a row a cell or a row a seed."""
    rows = results.to_dict("records")
    table = _cell_columns(results)
    for score, title in _TITLES.items():
        if score == "accuracy" or results[score].notna().any():
            table[title] = [percent(row[score], row.get(f"{score}_sd")) for row in rows]
        if f"paper_{score}" in results and results[f"paper_{score}"].notna().any():
            table[f"paper's {title}"] = results[f"paper_{score}"].map(percent)
    if "seed" in results:
        table["seed"] = results["seed"]
    else:
        table["seeds"] = [
            f"{row['seeds']} of {row['seeds'] + row['failed']}" if row["failed"] else row["seeds"] for row in rows
        ]
    notes = [_note(row) for row in rows]
    return table.assign(note=notes) if any(notes) else table


def forecast_table(cells: pd.DataFrame) -> pd.DataFrame:
    """From a dry run."""
    return _cell_columns(cells).assign(
        stored=cells["stored"].astype(str) + " of " + cells["seeds"].astype(str),
        seconds=cells["estimated_seconds"].round().astype(int),
        note=cells["note"],
    )


def percent(mean: float, spread: float | None = None) -> str:
    if pd.isna(mean):
        return ""
    return f"{100 * mean:.1f}" if spread is None or pd.isna(spread) else f"{100 * mean:.1f} ± {100 * spread:.1f}"


def dataset_title(row: dict[Any, Any]) -> str:
    return (
        f"{row['dataset']}" if row["dataset"] == row["test_dataset"] else f"{row['dataset']} to {row['test_dataset']}"
    )


def model_title(row: dict[Any, Any]) -> str:
    changes = ", ".join(f"{name}={value}" for name, value in json.loads(row["overrides"]).items())
    return f"{row['model']} ({changes})" if changes else f"{row['model']}"


def _cell_columns(results: pd.DataFrame) -> pd.DataFrame:
    rows = results.to_dict("records")
    table = pd.DataFrame({"dataset": [dataset_title(row) for row in rows]}, index=results.index)
    for axis in ("split", "split_seed", "part", "history", "deadline"):
        if (results[axis] != _USUAL.get(axis)).any():
            table[axis.replace("_", " ")] = results[axis]
    table["model"] = [model_title(row) for row in rows]
    return table


def _note(row: dict[Any, Any]) -> str:
    notes = ["stale"] if row["stale"] else []
    if pd.notna(row["absent_labels"]):
        notes.append(f"test lacks {row['absent_labels']}")
    if pd.notna(row["error"]):
        notes.append("failed")
    return "; ".join(notes)
