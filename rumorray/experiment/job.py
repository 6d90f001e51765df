"""Job files: grids of datasets, models, splits and seeds."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rumorray.choices import MOST_SEED, Decide, SplitKind, TransferRule
from rumorray.data.deadlines import Deadline
from rumorray.data.history import History
from rumorray.enrich.augment import Augment
from rumorray.errors import UserError, invalid, unknown
from rumorray.evaluation import metrics
from rumorray.experiment.pools import pool_name
from rumorray.experiment.yaml_text import read_yaml
from rumorray.models.own_code import locate

T = TypeVar("T")

MOST_SEEDS = 100_000
MOST_TRIALS = 10_000
TUNED = "-tuned"  # what `tune` adds to a label

Device = Literal["auto", "cpu", "gpu"]
# One value may stand for a list of one.
Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
DeadlineText = Annotated[str, BeforeValidator(str), AfterValidator(lambda text: str(Deadline.parse(text)))]


class Bounds(BaseModel):
    """A range for `tune` to search."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 with `log`")
        return self


def _range_or_choices(given: Any) -> Any:
    if isinstance(given, dict | Bounds):
        return Bounds.model_validate(given)
    if not (isinstance(given, list | tuple) and given):
        raise ValueError("give a list of values, or a range such as {low: 1, high: 9}")
    return given


Space = dict[str, Annotated[Bounds | list[Any], BeforeValidator(_range_or_choices)]]


class SweepLabel(NamedTuple):
    """A variant's label, as in `bigcn@dropout=0.2`. Of any other label, the setting and the value are empty."""

    model: str
    setting: str
    value: str

    @classmethod
    def parse(cls, label: str) -> Self:
        found = re.fullmatch(r"(.+?)@(\w+)=(.*)", label)
        return cls(*found.groups()) if found else cls(label, "", "")

    def __str__(self) -> str:
        return f"{self.model}@{self.setting}={self.value}" if self.setting else self.model


class _Keys(BaseModel):
    @property
    def given(self) -> dict[str, Any]:
        """The keys that do not just stand at their defaults."""
        return {key: value for key, value in self if key in self.model_fields_set}


class ModelEntry(_Keys):
    """A model's name, or a mapping of `name`, the optional keys below and the model's settings."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    name: str
    label: str
    workers: PositiveInt = 1
    decide: Decide | None = None
    augment: Augment | None = None
    search: Space | None = None
    sweep: dict[str, Annotated[Several[Any], Field(min_length=1)]] = {}
    per_fold: dict[str, dict[str, Any]] = {}  # settings by the fold's name, as `tune` writes them

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, entry: Any, info: ValidationInfo) -> Any:
        if isinstance(entry, str):
            entry = {"name": entry}
        if isinstance(entry, dict) and isinstance(name := entry.get("name"), str):
            return {"label": name.rpartition(":")[2], **entry, "name": locate(name, info.context or Path())}
        return entry

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def variants(self) -> list["ModelEntry"]:
        """One for each value under `sweep`, with the other settings as they are."""
        fixed = {key: value for key, value in self.given.items() if key != "sweep"}
        if both := sorted(self.sweep.keys() & fixed.keys()):
            raise ValueError(f"{self.label} both sets `{both[0]}` and sweeps it; keep one of the two")
        changes = {
            str(SweepLabel(self.label, name, each if isinstance(each, str) else json.dumps(each, default=str))): {
                name: each
            }
            for name, values in self.sweep.items()
            for each in values
        }
        return [ModelEntry.model_validate(fixed | each | {"label": label}) for label, each in changes.items()] or [self]


class Published(BaseModel):
    """Scores from a paper, in percent: score, then model, then dataset (`a>b` for transfer)."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    source: str
    split: SplitKind = "published"
    history: History = "batch"
    deadline: DeadlineText = "all"
    scores: dict[Annotated[str, AfterValidator(lambda name: metrics.find(name) and name)], dict[str, dict[str, float]]]


class Grid(_Keys):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    datasets: Several[str] = []
    models: Annotated[Several[ModelEntry], Field(min_length=1)]
    splits: Several[SplitKind] = []  # each dataset's default
    history: Annotated[Several[History], Field(min_length=1)] = ["prior"]
    deadlines: Annotated[Several[DeadlineText], Field(min_length=1)] = ["all"]
    transfer: list[tuple[str, str]] = []
    transfer_removes: TransferRule = "stories"
    split_seed: Annotated[Several[Annotated[int, Field(ge=0, le=MOST_SEED)]], Field(min_length=1)] = [0]
    decide: Decide = "threshold"
    device: Device = "auto"
    seeds: Annotated[int, Field(ge=1, le=MOST_SEEDS)] = 1
    reported: list[Published] = []
    augment: Augment | None = None
    search: Space | None = None
    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)] = 30

    @field_validator("models")
    @classmethod
    def _with_variants(cls, entries: list[ModelEntry]) -> list[ModelEntry]:
        return [variant for entry in entries for variant in entry.variants()]

    @field_validator("split_seed")
    @classmethod
    def _each_once(cls, seeds: list[int]) -> list[int]:
        return sorted(set(seeds))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.datasets and not self.transfer:
            raise ValueError("name some `datasets`, or pairs under `transfer`")
        label, uses = Counter(entry.label for entry in self.models).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"two models are labelled '{label}'; give one another `label`")
        return self

    @classmethod
    def parse(cls, content: Any, subject: str, folder: Path = Path()) -> Self:
        """A model's file is relative to `folder`."""
        try:
            return cls.model_validate(content, context=folder)
        except ValidationError as error:
            keys = [
                "include",
                "grids",
                *(key for kind in (cls, Published, Bounds, Augment) for key in kind.model_fields),
            ]
            raise invalid(subject, error, keys) from error

    def augment_of(self, entry: ModelEntry) -> Augment | None:
        """A model's own `augment`, even a null one, stands before the grid's."""
        return entry.augment if "augment" in entry.given else self.augment

    def decide_of(self, entry: ModelEntry) -> Decide:
        return entry.decide or self.decide

    @cached_property
    def pool(self) -> str:
        """What its cells have as `split_seeds`."""
        return pool_name(self.split_seed) if len(self.split_seed) > 1 else ""

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The dataset to train on and the one to test on."""
        return list(dict.fromkeys([*((name, name) for name in self.datasets), *self.transfer]))


@dataclass(frozen=True)
class Job:
    name: str
    grids: list[Grid]


def shipped_jobs() -> dict[str, Path]:
    """The job files that come with rumorray: in the package once built, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "jobs" if (package / "jobs").is_dir() else package.parent / "jobs"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def load_job(reference: str | Path) -> Job:
    """From the path of a YAML file, or the name of a shipped job."""
    file = _find(reference, Path())
    return Job(file.stem, _grids(file, ()))


def _find(reference: str | Path, folder: Path) -> Path:
    path, shipped = folder / Path(reference).expanduser(), shipped_jobs()
    if path.suffix in (".yaml", ".yml") and not path.is_file():
        raise UserError(f"There is no job file {path}. These jobs are built in: {', '.join(shipped)}.")
    if str(reference) in shipped:
        return shipped[str(reference)]
    if not path.is_file():
        raise unknown("job", str(reference), shipped)
    return path


def _grids(file: Path, including: tuple[Path, ...]) -> list[Grid]:
    """The grids of the jobs that a file includes, then its own: one, or a list that shares the file's other keys."""
    if file.resolve() in including:
        raise UserError(f"{file} includes itself.")
    with file.open("rb") as text:
        content = read_yaml(text, str(file))
    if not isinstance(content, dict) or not content:
        raise UserError(f"{file} should hold keys such as `datasets:` and `models:`.")
    included = content.pop("include", [])
    grids = [
        grid
        for name in (included if isinstance(included, list) else [included])
        for grid in _grids(_find(str(name), file.parent), (*including, file.resolve()))
    ]
    if listed := content.pop("grids", []):
        if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
            raise UserError(f"{file}: `grids` should be a list, each item with keys such as `datasets:` and `models:`.")
        return grids + [Grid.parse(content | each, str(file), file.parent) for each in listed]
    return grids if grids and not content else [*grids, Grid.parse(content, str(file), file.parent)]
