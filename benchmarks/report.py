"""The report of the whole `paper` job, from a synthetic store: python -m benchmarks.report [SEEDS] [OUT]

The datasets and splits are the real ones. Only the predictions are made up, so nothing is trained.
"""

import json
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from benchmarks.measuring import RUMORRAY, measure, scratch_home
from rumorray.append_only import stamp
from rumorray.evaluation import metrics
from rumorray.evaluation.predictions import Predictions
from rumorray.experiment.folds import folds_of
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.provenance import provenance
from rumorray.storage import home
from rumorray.store.results import Store


@cache
def posts_of(data):
    test = folds_of(data, home())[0].tests["test"]
    return test.source_column("id").to_pylist(), test.source_column("event").to_pylist(), test.targets, test.events


def curves(random):
    epochs = range(1, 31)
    return json.dumps([[{"epoch": n, "loss": random.uniform(1, 2) / n, "dev_score": random.random()} for n in epochs]])


def fill(store, seeds):
    os.environ["HF_HUB_OFFLINE"] = "1"  # planning would fetch the encoders
    requests = [request for request in requests_of(load_job("paper"), home()) if not request.not_applicable]
    random, run_id = np.random.default_rng(0), stamp()
    for request in requests:
        cell, setup = request.cell, request.setup
        (ids, names, targets, events), labels = posts_of(setup.data), setup.data.train.labels
        skill = random.normal(random.uniform(0.3, 1.5) + (cell.split == "mixed"), 1, events.max() + 1)[events]
        rows = []
        for score in request.scores()[:seeds]:
            odds = np.eye(len(labels))[targets] * skill[:, None] + random.normal(size=(len(ids), len(labels)))
            made = Predictions(ids, names, targets, softmax(odds, axis=1), odds.argmax(axis=1), 1.0)
            columns = vars(made) | {name: made.score(name, setup.task) for name in metrics.usual(None)}
            columns |= provenance("cpu", 1) | {"curves": curves(random)}
            columns |= {"probabilities": made.probabilities.ravel().astype(np.float32), "test_threads": len(ids)}
            rows.append(score.row("paper", run_id, status="ok", **columns))
        store.append(rows)
    store.compact()  # as a run does
    return len(requests)


def main(seeds=20, out=None):
    with scratch_home() as scratch:
        cells, folder = fill(Store(home()), int(seeds)), Path(out or f"{scratch}/report")
        print(f"{cells} cells of {seeds} seeds")
        for state in ("auditing each dataset", "with the audits cached"):
            found = measure(*RUMORRAY, "report", "--job", "paper", "--out", folder, sample_every=0.5)
            print(f"report, {state}: {found.seconds:.1f} s, {found.peak_gb:.2f} GB")
        figures, tables = (len(list(folder.glob(pattern))) for pattern in ("figures/*.pdf", "tables/*.tex"))
        print(f"{figures} figures, {tables} tables, a page of {(folder / 'index.html').stat().st_size / 1e6:.1f} MB")
        found = measure(*RUMORRAY, "compare", "meantext-psa-sum", "meantext")
        print(f"compare, in {len(found.output.splitlines()) - 2} settings: {found.seconds:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
