"""Results of store format 1, which were keyed by a file's path and by the syntax of every module that a model imported.

Those that today's code would give again count as current, and a job that asks for them copies them under today's keys.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from rumorray.data.dataset import DatasetInfo
from rumorray.experiment.fits import Cell, Score, Setup, as_json, key_of, short_name, source_of
from rumorray.experiment.folds import DataChoice, draw
from rumorray.models import own_code
from rumorray.models.fingerprint import syntax_hash
from rumorray.storage import Location
from rumorray.store.results import Store
from rumorray.store.schema import CELL, RESULTS

_STACKED, _TABULAR, _FINE_TUNED = (f"rumorray.models.{name}." for name in ("best", "tabular", "encoder"))


def old_fingerprint(implementation: str, fingerprint: str) -> str | None:
    """What format 1 recorded for the code that now has `fingerprint`, unless its numbers have been revised since."""
    if fingerprint.partition("-")[0] != "1.1":
        return None
    place, hashes = own_code.place_of(implementation), set()
    waiting, released = ["rumorray.experiment.evaluation", place], _released_modules()
    for module, source in own_code.read(place).modules.items() if own_code.is_own(place) else ():
        hashes.add((module, syntax_hash(source)))
        waiting += [*own_code.imports(module, source), "rumorray.models.network"]
    while waiting:
        if (module := waiting.pop()) in released and (module, released[module][0]) not in hashes:
            hashes.add((module, released[module][0]))
            waiting += released[module][1:]
    return hashlib.sha256(repr(sorted(hashes)).encode()).hexdigest()[:16]


def old_version(setup: Setup, implementation: str, home: Location) -> str | None:
    """The `version` that format 1 gave the same computation, if it had one.

    It never chose a threshold, but for two labels the stacked models moved their probabilities to stand for one.
    """
    data, shifted = setup.data, setup.task.is_binary and setup.implementation.startswith(_STACKED)
    if setup.decide == "threshold" or shifted or setup.per_fold or data.train.positive != data.test.positive:
        return None
    if trained_on_test_stories(data, home):
        return None
    with own_code.pinned(setup.code):
        fingerprint = old_fingerprint(setup.implementation, setup.fingerprint)
    digests = data.train.digest, data.test.digest, data.train.name == data.test.name, data.augment
    settings = dict(setup.settings)
    if setup.implementation.startswith((_STACKED, _TABULAR, _FINE_TUNED)) and settings["precision"] == "auto":
        settings["precision"] = "float32"  # which `auto` may also choose
    if setup.implementation.startswith(_STACKED) and settings["precision"] == "float32":
        del settings["precision"]
    model = implementation, settings, setup.inputs, fingerprint, setup.workers
    return key_of(digests, data.split, data.split_seed, setup.history, model)


def trained_on_test_stories(data: DataChoice, home: Location) -> bool:
    """Whether format 1, whose transfers removed only shared events, trained on threads that this choice leaves out."""
    return data.is_transfer and draw(data, home) != draw(replace(data, transfer_removes="events"), home)


def saw_final_counts(row: Mapping[str, Any], test: DatasetInfo) -> bool:
    """Format 1 left features such as the final number of reposts in threads that were cut at a deadline."""
    reads = row["implementation"].startswith((_STACKED, _TABULAR)) or source_of(row["implementation"]) is not None
    return reads and row["deadline"] != "all" and "features" in test.fields


def adopt(setups: Sequence[Setup], store: Store) -> None:
    """Copy all old results of these setups under today's keys, whatever their seeds and cells. The old rows stay."""
    listed = store.read(["result_key", "version", "implementation", "folds"], status=["ok"])
    old = listed.filter(listed["folds"].is_null())  # less those that have a copy already
    by_version = {
        old_version(setup, implementation, store.home): setup
        for implementation in old["implementation"].unique().to_pylist()
        for setup in setups
        if short_name(implementation) == short_name(setup.implementation)
    }
    if keys := [row["result_key"] for row in old.to_pylist() if row["version"] in by_version]:
        rows = store.read(RESULTS.names, every_run=True, status=["ok"], result_key=keys).to_pylist()
        store.append([*filter(None, (_rekeyed(row, by_version[row["version"]]) for row in rows))])


def _rekeyed(row: dict[str, Any], setup: Setup) -> dict[str, Any] | None:
    if saw_final_counts(row, setup.data.test) or setup.metric not in (None, row["metric"]):
        return None
    cell = Cell(*(row[name] for name in CELL))
    overrides = json.loads(cell.overrides) | ({"decide": "likeliest"} if row["positive"] else {})
    if setup.data.is_transfer and setup.data.transfer_removes == "events":
        overrides["transfer_removes"] = "events"
    cell = replace(cell, model_name=short_name(cell.model_name), overrides=as_json(overrides))
    is_whole = row["score_key"] == key_of(row["version"], row["seed"], cell.part, "all")
    score = Score(cell, setup, "all" if is_whole else cell.deadline, row["seed"])
    return row | score.row(row["job"], row["run_id"], finished=row["finished"], replaces=row["result_key"])


@cache
def _released_modules() -> dict[str, list[str]]:
    """For each module of release 0.1.0 that a model could compute with: its hash, then the modules that it imported."""
    modules: dict[str, list[str]] = json.loads(Path(__file__).with_name("release_0_1_modules.json").read_bytes())
    return modules
