"""A fit is one training; a score is a fit on a test part at a deadline; a cell is where a score is shown."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from rumorray.choices import Decide, SplitKind
from rumorray.data.history import History
from rumorray.errors import UserError
from rumorray.evaluation import REVISION
from rumorray.evaluation.fitting import Fitting
from rumorray.experiment.folds import DataChoice
from rumorray.experiment.job import Device
from rumorray.models import own_code
from rumorray.models.contract import Model, Task
from rumorray.models.fingerprint import own_fingerprint
from rumorray.models.registry import find_spec, model_class
from rumorray.models.spec import Resources
from rumorray.training.context import Context

DONOR = "dataset "  # among a fit's inputs, before the name of a dataset that `augment` drew from, or a related one


def source_of(name: str) -> str | None:
    """Where a user's model is, as a result records it. It is no part of any key."""
    return name if own_code.is_own(own_code.place_of(name)) else None


def short_name(name: str) -> str:
    """A built-in model's name, or the class of a user's."""
    return name.rpartition(":")[2] if source_of(name) else name


def fingerprint_of(name: str, implementation: str) -> str:
    """The evaluation's and the model's revisions, then any hash of a user's code. Empty if that is gone or broken."""
    try:
        if source_of(name):
            return f"{REVISION}.{own_fingerprint(own_code.snapshot(name, implementation), implementation)}"
        return f"{REVISION}.{find_spec(name).revision}"
    except (UserError, OSError):
        return ""


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def key_of(*parts: object) -> str:
    return hashlib.sha256(as_json(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Setup:
    """All that decides a fit but its seed. An axis that the model ignores stands at its default."""

    data: DataChoice
    history: History
    decide: Decide  # "threshold" only for a binary task
    model_name: str  # as the job has it, for a user's model with its path
    implementation: str
    fingerprint: str
    settings: Mapping[str, Any]
    inputs: Mapping[str, str]
    workers: int
    code: own_code.Snapshot  # the user's, for workers that lack the files
    per_fold: tuple[tuple[Mapping[str, Any], Mapping[str, str]], ...] = ()  # if each has its own settings and inputs

    def of_fold(self, number: int) -> "Setup":
        if not self.per_fold:
            return self
        settings, inputs = self.per_fold[number]
        return replace(self, settings=settings, inputs=inputs, per_fold=())

    @property
    def metric(self) -> str | None:
        """If the fit may use it: to choose a threshold, or in a user's code."""
        return self.data.test.metric if self.decide == "threshold" or self.code else None

    @property
    def task(self) -> Task:
        return Task(self.data.train.labels, self.data.test.positive, self.history, self.metric or "accuracy")

    @cached_property
    def version(self) -> str:
        data = self.data.train.digest, self.data.test.digest, self.data.augment, self.data.folds
        model = short_name(self.model_name), self.fingerprint, {**self.settings, **self.inputs}, self.workers
        folds = ({**settings, **inputs} for settings, inputs in self.per_fold)
        return key_of(data, self.history, self.decide, self.metric, model, *folds)

    @property
    def recorded_settings(self) -> Mapping[str, Any]:
        """With `per_fold`, if there is one: what each fold changes."""
        changes = [
            {name: value for name, value in own.items() if value != self.settings[name]} for own, _ in self.per_fold
        ]
        return {**self.settings, "per_fold": changes} if changes else self.settings

    def fitting(self, context: Context) -> Fitting:
        return Fitting(self._new_model, self.decide, context)

    def _new_model(self) -> Model[Any]:
        with own_code.pinned(self.code):
            if fingerprint_of(self.model_name, self.implementation) != self.fingerprint:
                raise UserError("The worker's code is not the code that the job was planned with. Run the job again.")
            settings = find_spec(self.model_name).settings.model_validate(self.settings)
            return model_class(self.implementation)(settings, self.task)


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
    split_seeds: str = ""  # all the draws that are pooled with this one, as in "0,1,2"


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
        # A cell that is not pooled keeps the key that it had before there were pools.
        return key_of(
            self.score_key, {name: each for name, each in vars(self.cell).items() if name != "split_seeds" or each}
        )

    def placed(self) -> dict[str, Any]:
        """The columns that put a computed score in this cell."""
        setup = self.setup
        code = {"source": source_of(setup.model_name), "implementation": setup.implementation}
        data = {"metric": setup.data.test.metric, "first_folds": setup.data.first_folds}
        return asdict(self.cell) | code | data | {"result_key": self.result_key}

    def row(self, job: str, run_id: str, **outcome: Any) -> dict[str, Any]:
        setup = self.setup
        return self.placed() | {
            "seed": self.seed,
            "score_key": self.score_key,
            "version": setup.version,
            "job": job,
            "run_id": run_id,
            "finished": datetime.now(UTC),
            "settings": as_json(setup.recorded_settings),
            "inputs": as_json(setup.inputs),
            "fingerprint": setup.fingerprint,
            "fitted_for": setup.metric,
            "folds": setup.data.folds,
            "data_digest": setup.data.train.digest,
            "test_digest": setup.data.test.digest,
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
