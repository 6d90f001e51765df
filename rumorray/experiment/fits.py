"""A fit is one training; a score is a fit on a test part at a deadline; a cell is where a score is shown."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from rumorray.choices import SplitKind
from rumorray.data.dataset import DatasetInfo
from rumorray.data.history import History
from rumorray.errors import UserError
from rumorray.experiment.job import Device
from rumorray.models import own_code
from rumorray.models.fingerprint import fingerprint
from rumorray.models.spec import Resources

DONOR = "dataset "  # among a fit's inputs, before the name of a dataset that `augment` drew from


def code_fingerprint(implementation: str) -> str:
    """Of the model, and of the code that splits, cuts and scores for it. Empty if its file is gone or broken."""
    try:
        return fingerprint(own_code.place_of(implementation), "rumorray.experiment.evaluation")
    except (UserError, OSError):
        return ""


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def key_of(*parts: object) -> str:
    return hashlib.sha256(as_json(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class DataChoice:
    """Which threads train and which test."""

    train: DatasetInfo
    test: DatasetInfo
    split: SplitKind
    split_seed: int
    needs_dev: bool
    augment: str | None = None  # the digest of further training threads

    def __hash__(self) -> int:
        return hash((self.train.digest, self.test.digest, self.split, self.split_seed))


@dataclass(frozen=True)
class Setup:
    """All that decides a fit but its seed. An axis that the model ignores stands at its default."""

    data: DataChoice
    history: History
    implementation: str
    settings: Mapping[str, Any]
    inputs: Mapping[str, str]
    fingerprint: str
    workers: int
    model_name: str  # whose spec gives the type of the settings
    code: own_code.Snapshot  # the user's, for workers that lack the files

    @cached_property
    def version(self) -> str:
        data = self.data
        digests = data.train.digest, data.test.digest, data.train.name == data.test.name, data.augment
        model = self.implementation, self.settings, self.inputs, self.fingerprint, self.workers
        return key_of(digests, data.split, data.split_seed, self.history, model)


@dataclass(frozen=True)
class Cell:
    """The columns that `store.schema.CELL` names."""

    dataset: str
    test_dataset: str
    split: SplitKind
    split_seed: int
    part: str
    history: History
    deadline: str
    model: str
    model_name: str
    overrides: str


@dataclass(frozen=True)
class Score:
    """One result that a job asks for."""

    cell: Cell
    setup: Setup
    deadline: str  # "all" for a model that ignores deadlines, whatever the cell says
    seed: int

    @cached_property
    def score_key(self) -> str:
        """Equal for results that are the same computation."""
        return key_of(self.setup.version, self.seed, self.cell.part, self.deadline)

    @cached_property
    def result_key(self) -> str:
        return key_of(self.score_key, vars(self.cell))

    def placed(self) -> dict[str, Any]:
        """The columns that put a computed score in this cell."""
        return asdict(self.cell) | {"result_key": self.result_key, "metric": self.setup.data.test.metric}

    def row(self, job: str, run_id: str, **outcome: Any) -> dict[str, Any]:
        setup = self.setup
        return self.placed() | {
            "seed": self.seed,
            "score_key": self.score_key,
            "version": setup.version,
            "job": job,
            "run_id": run_id,
            "finished": datetime.now(UTC),
            "settings": as_json(setup.settings),
            "inputs": as_json(setup.inputs),
            "implementation": setup.implementation,
            "fingerprint": setup.fingerprint,
            "data_digest": setup.data.train.digest,
            "test_digest": setup.data.test.digest,
            "precision": setup.settings.get("precision", "float32"),
            "labels": setup.data.train.labels,
            "positive": setup.data.test.positive,
            **outcome,
        }


@dataclass(frozen=True, eq=False)
class Fit:
    """One training, or one for each fold, and the scores wanted of it."""

    setup: Setup
    seed: int
    scores: tuple[Score, ...]
    resources: Resources
    device: Device
    seconds: float  # expected

    def failure_rows(self, job: str, run_id: str, error: str) -> list[dict[str, Any]]:
        return [score.row(job, run_id, status="failed", error=error) for score in self.scores]
