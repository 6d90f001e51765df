"""Job files: grids of datasets, models, splits and seeds."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from rumorray.data.deadlines import Deadline
from rumorray.data.history import History
from rumorray.data.splits import SplitKind
from rumorray.errors import UserError, invalid, unknown

T = TypeVar("T")

MOST_SEEDS = 100_000

Device = Literal["auto", "cpu", "gpu"]
# One value may stand for a list of one.
Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
DeadlineText = Annotated[str, BeforeValidator(str), AfterValidator(lambda text: str(Deadline.parse(text)))]


class ModelEntry(BaseModel):
    """A model's name, or a mapping of `name`, an optional `label` and settings."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    name: str
    label: str

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            entry = {"name": entry}
        if isinstance(entry, dict):
            return {"label": str(entry.get("name")).rpartition(":")[2], **entry}
        return entry

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Published(BaseModel):
    """Scores from a paper, in percent: score, then model, then dataset (`a>b` for transfer)."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    source: str
    split: SplitKind = "published"
    history: History = "batch"
    deadline: DeadlineText = "all"
    scores: dict[Literal["accuracy", "macro_f1", "f1"], dict[str, dict[str, float]]]


class Grid(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    datasets: Several[str] = []
    models: Annotated[Several[ModelEntry], Field(min_length=1)]
    splits: Several[SplitKind] = []  # each dataset's default
    history: Annotated[Several[History], Field(min_length=1)] = ["prior"]
    deadlines: Annotated[Several[DeadlineText], Field(min_length=1)] = ["all"]
    transfer: list[tuple[str, str]] = []
    split_seed: NonNegativeInt = 0
    device: Device = "auto"
    seeds: Annotated[int, Field(ge=1, le=MOST_SEEDS)] = 1
    reported: list[Published] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.datasets and not self.transfer:
            raise ValueError("name some `datasets`, or pairs under `transfer`")
        label, uses = Counter(entry.label for entry in self.models).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"two models are labelled '{label}'; give one another `label`")
        return self

    @classmethod
    def parse(cls, content: Any, subject: str) -> Self:
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise invalid(subject, error, [*cls.model_fields, *Published.model_fields, "include"]) from error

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
    """The grids of the jobs that a file includes, then its own if it has one."""
    if file.resolve() in including:
        raise UserError(f"{file} includes itself.")
    try:
        content = yaml.load(file.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not valid YAML: {error}") from error
    if not isinstance(content, dict) or not content:
        raise UserError(f"{file} should hold keys such as `datasets:` and `models:`.")
    included = content.pop("include", [])
    grids = [
        grid
        for name in (included if isinstance(included, list) else [included])
        for grid in _grids(_find(str(name), file.parent), (*including, file.resolve()))
    ]
    return grids if grids and not content else [*grids, Grid.parse(content, str(file))]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := [key for key, uses in Counter(keys).items() if uses > 1]:
            raise yaml.MarkedYAMLError(problem=f"'{repeated[0]}' is given twice", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)
