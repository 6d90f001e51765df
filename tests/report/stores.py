"""Stored results with chosen skill, made without training."""

import zlib
from datetime import UTC, datetime

import numpy as np

from rumorray import Task
from rumorray.evaluation.predictions import Predictions
from rumorray.experiment.fits import key_of
from rumorray.storage import home
from rumorray.store.results import Store

_CELL = {"split": "event", "split_seed": 0, "part": "test", "history": "prior", "deadline": "all", "overrides": "{}"}
_PROVENANCE = {"job": "made", "run_id": "run", "settings": "{}", "precision": "float32", "hardware": "a machine"}
_CODE = {"implementation": "rumorray.models.chance:Random", "fingerprint": "old", "versions": '{"torch": "2.0"}'}


def store_cell(
    model, skill, dataset="made", *, events=40, seeds=3, labels=("no", "yes"), event="event ", present=None, **columns
):
    """`skill` is the chance of a right answer. Each event has five posts; an `event` of None leaves them unnamed.

    Only the first `present` labels have posts.
    """
    cell = _CELL | {"dataset": dataset, "test_dataset": dataset, "model": model, "model_name": model}
    cell |= {name: value for name, value in columns.items() if name in cell}
    version, posts = key_of(cell, events), np.arange(5 * events)
    random, targets = np.random.default_rng(zlib.crc32(version.encode())), posts % (present or len(labels))
    names = [event and f"{event}{post // 5}" for post in posts]
    rows, task = [], Task(tuple(labels), columns.get("positive"))
    names_of_scores = ["accuracy", "macro_f1", *["f1"] * (task.positive is not None)]
    for seed in range(seeds):
        predicted = np.where(random.random(len(posts)) < skill, targets, (targets + 1) % len(labels))
        probabilities = 0.6 * np.eye(len(labels))[predicted] + 0.4 * random.dirichlet([1] * len(labels), len(posts))
        made = Predictions(
            [f"post-{post}" for post in posts], names, targets, probabilities, probabilities.argmax(axis=1), 1.0
        )
        row = cell | _PROVENANCE | _CODE | vars(made) | {name: made.score(name, task) for name in names_of_scores}
        row |= {"absent_labels": ", ".join(made.absent_labels(task)) or None}
        row |= {"seed": seed, "status": "ok", "metric": "accuracy", "version": version, "labels": labels}
        row |= {"result_key": key_of(version, seed), "finished": datetime.now(UTC), "data_digest": "d"}
        rows.append(row | {"test_digest": "d", "probabilities": probabilities.ravel().astype(np.float32)} | columns)
    Store(home()).append(rows)


def store_failure(model, error, **options):
    unscored = dict.fromkeys(["accuracy", "macro_f1", "ids", "targets", "probabilities", "predicted", "hardware"])
    store_cell(model, 0, seeds=1, status="failed", error=error, result_key=model, **unscored, **options)
