"""A stored result: one seed of one cell, with its predictions and provenance. docs/store.md describes each column."""

import pyarrow as pa

from rumorray.evaluation.metrics import USUAL

FORMAT_VERSION = 2

# Results that agree in these differ only in seed, or in the version of their code and data.
CELL = [
    "dataset",
    "test_dataset",
    "split",
    "split_seed",
    "part",
    "history",
    "deadline",
    "model",
    "model_name",
    "overrides",
    "split_seeds",  # empty unless the cell is one of several draws that are pooled
]

_TEXT = pa.string()

RESULTS = pa.schema(
    {
        **{name: pa.int64() if name == "split_seed" else _TEXT for name in CELL},
        "seed": pa.int64(),
        "status": _TEXT,
        "error": _TEXT,
        **dict.fromkeys(USUAL, pa.float64()),
        "metric": _TEXT,
        "absent_labels": _TEXT,
        "seconds": pa.float64(),
        "train_threads": pa.int64(),
        "test_threads": pa.int64(),
        "result_key": _TEXT,
        "score_key": _TEXT,
        "version": _TEXT,
        "job": _TEXT,
        "run_id": _TEXT,
        "finished": pa.timestamp("us", tz="UTC"),
        "settings": _TEXT,
        "inputs": _TEXT,
        "implementation": _TEXT,
        "fingerprint": _TEXT,
        "data_digest": _TEXT,
        "test_digest": _TEXT,
        "precision": _TEXT,
        "device": _TEXT,
        "cpu_threads": pa.int64(),
        "hardware": _TEXT,
        "versions": _TEXT,
        "labels": pa.list_(_TEXT),
        "positive": _TEXT,
        "ids": pa.list_(_TEXT),
        "events": pa.list_(_TEXT),
        "targets": pa.list_(pa.int32()),
        "probabilities": pa.list_(pa.float32()),
        # Format 1 lacks the rest.
        "predicted": pa.list_(pa.int32()),
        "threshold": pa.float64(),
        "fitted_for": _TEXT,
        "folds": _TEXT,
        "source": _TEXT,
        "replaces": _TEXT,
        "curves": _TEXT,
        "first_folds": _TEXT,
    }
)

# The small columns. `curves` holds lists too, as JSON.
WITHOUT_LISTS = [field.name for field in RESULTS if not pa.types.is_list(field.type) and field.name != "curves"]


def with_defaults(rows: pa.Table) -> pa.Table:
    """No column of a cell may be null, and older files lack `split_seeds`."""
    place = rows.schema.get_field_index("split_seeds")
    return rows if place < 0 else rows.set_column(place, "split_seeds", rows["split_seeds"].fill_null(""))
