"""The stored loss and dev score of each fit, by epoch."""

import json

import pandas as pd

from rumorray.store.results import Store

_COLUMNS = {"result_key": "str", "fold": "int64", "epoch": "int64", "loss": "float64", "dev_score": "float64"}


def read_epochs(store: Store, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each of those results, folds and epochs. A model without epochs has none."""
    stored = store.read(["result_key", "curves"], result_key=set(rows["result_key"])).drop_null()
    epochs = [
        (result["result_key"], fold, each["epoch"], each["loss"], each["dev_score"])
        for result in stored.to_pylist()
        for fold, curve in enumerate(json.loads(result["curves"]))
        for each in curve
    ]
    found = pd.DataFrame(epochs, columns=list(_COLUMNS)).astype(_COLUMNS)
    # A stored dev score is higher for better, so a loss is stored as its negative.
    dev = found["dev_score"]
    found = found.assign(dev_score=dev.where(dev >= 0), dev_loss=-dev.where(dev < 0))
    return rows[["result_key", "split_seed", "seed"]].merge(found)
