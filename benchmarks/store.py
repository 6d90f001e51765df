"""`rumorray results` on a large store.

python -m benchmarks.store [RESULTS [SPLIT_SEEDS]]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.measuring import RUMORRAY, measure, scratch_home
from rumorray.experiment.fits import key_of
from rumorray.storage import home
from rumorray.store.results import Store
from rumorray.store.schema import RESULTS
from tests.helpers import run_here, write_job

SEEDS = 20
ROWS_A_FILE = 4000  # about what compaction leaves


def fill(store, results, splits):
    """Copies of one real result, with other cells, seeds, scores and predictions."""
    with tempfile.TemporaryDirectory() as folder:
        run_here(write_job(Path(folder), models=[{"name": "meantext-psa-sum", "epochs": 1}]))
    real, rng = store.read(RESULTS.names), np.random.default_rng(0)
    for first in range(0, results, ROWS_A_FILE):
        numbers = np.arange(first, min(first + ROWS_A_FILE, results))
        rows = real.take(np.zeros_like(numbers))
        lists = rows["probabilities"].combine_chunks()
        changes = {
            "split_seed": 1 + numbers // SEEDS % splits,
            "model": [f"variant-{number}" for number in (numbers // SEEDS // splits).tolist()],
            "seed": numbers % SEEDS,
            "version": [key_of(number // SEEDS) for number in numbers.tolist()],
            "probabilities": pa.ListArray.from_arrays(lists.offsets, rng.random(len(lists.values), np.float32)),
            **{name: [key_of(name, number) for number in numbers.tolist()] for name in ("result_key", "score_key")},
            **{name: rng.random(len(numbers)) for name in ("accuracy", "macro_f1", "seconds")},
        }
        store.table.append(pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | changes, RESULTS))


def main(results=300_000, splits=100):
    with scratch_home():
        fill(Store(home()), results, splits)
        counted = sum(cell["seeds"] for cell in json.loads(measure(*RUMORRAY, "results", "--format", "json").output))
        for style in ("table", "csv", "json"):
            taken = measure(*RUMORRAY, "results", "--format", style)
            print(f"results --format {style} on {counted:,} results: {taken.seconds:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
