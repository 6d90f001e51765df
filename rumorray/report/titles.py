"""What tables and figures call each model."""

import json
from collections import defaultdict
from typing import Any

import pandas as pd

from rumorray.analysis.summary import per_distinct, records

# Variants that share a label and these would be two rows of one table, or two curves of one figure.
_TABLE = ["dataset", "test_dataset", "split", "split_seed", "history"]


def model_titles(rows: pd.DataFrame) -> "pd.Series[str]":
    """A model's name with its changed settings, or the label that the user gave it.

    So a model that was tuned for each dataset has one title. A label gets settings only where it stands for several
    variants in one table, and then only those that tell them apart.
    """
    variants = defaultdict(list)
    for row in records(rows[["model", *_TABLE, "overrides"]].drop_duplicates()):
        variants[row["model"], *(row[axis] for axis in _TABLE)].append(json.loads(row["overrides"]))
    telling = defaultdict[str, set[str]](set)
    for (label, *_), its in variants.items():
        telling[label] |= {
            name for one in its for name in one if any(name not in other or other[name] != one[name] for other in its)
        }

    def title(row: dict[str, Any]) -> str:
        is_named = row["model"].partition("#")[0] == row["model_name"]
        changes = json.loads(row["overrides"]).items()
        shown = ", ".join(
            f"{name}={value_text(value)}" for name, value in changes if is_named or name in telling[row["model"]]
        )
        return f"{row['model']} ({shown})" if shown else str(row["model"])

    return per_distinct(rows, ["model", "model_name", "overrides"], title).astype("str")


def value_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
