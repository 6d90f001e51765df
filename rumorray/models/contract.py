"""The contract that every model meets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from rumorray.data.arrays import Floats, Ints
from rumorray.data.corpus import Corpus
from rumorray.data.history import History
from rumorray.models.spec import ModelSpec, Settings
from rumorray.training.context import Context

SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass(frozen=True)
class Task:
    """The question that a model answers."""

    labels: tuple[str, ...]
    positive: str | None = None
    history: History = "prior"
    metric: str = "accuracy"  # by which it will be judged

    @property
    def is_binary(self) -> bool:
        """Whether it looks for one of two labels."""
        return self.positive is not None and len(self.labels) == 2

    @property
    def positive_class(self) -> int | None:
        return None if self.positive is None else self.labels.index(self.positive)


class Model(ABC, Generic[SettingsT]):
    spec: ClassVar[ModelSpec] = ModelSpec()
    shares_batches: ClassVar[bool] = False  # whether `fit` heeds `context.workers`

    def __init__(self, settings: SettingsT, task: Task) -> None:
        self.settings = settings
        self.task = task

    @abstractmethod
    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        """Learn from train, choose by dev, and take all randomness from `context.seed`."""

    @abstractmethod
    def predict_proba(self, unlabelled: Corpus) -> Floats:
        """A row for each thread, and a column for each of the task's labels."""

    def out_of_fold(self) -> tuple[Ints, Floats] | None:
        """After `fit`, if it cross-validates: training threads' targets, and probabilities from fits without them."""
        return None

    @property
    def precision(self) -> str:
        """In which a fitted model computes. Its results record it."""
        return "float32"

    @property
    def repeats_from_epochs(self) -> bool:
        """Whether the epoch is all that dev chose, and `fit` heeds `context.epochs`. A refit can then learn dev too."""
        return False

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned into an existing folder, as JSON and safetensors."""

    @abstractmethod
    def load(self, folder: Path, device: str = "cpu") -> None:
        """Take up what a model with the same settings and task saved."""
