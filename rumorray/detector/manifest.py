"""What a saved model says of itself, in `model.json`."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from rumorray.choices import SplitKind
from rumorray.data.dataset import DatasetInfo
from rumorray.data.importing.layout import Layout, name_key
from rumorray.data.schema import FeatureType
from rumorray.models.contract import Task


class HeldOutScore(BaseModel):
    """A score on threads that took no part in training or choosing, with its 95% interval over events."""

    model_config = ConfigDict(extra="allow")  # for the columns of each language

    part: str
    metric: str
    score: float
    low: float | None = None
    high: float | None = None
    threads: int
    events: int
    note: str
    majority: float | None = None  # the score of always giving the commonest label

    @model_validator(mode="before")
    @classmethod
    def _without_nan(cls, given: Any) -> Any:
        """JSON has none, so a loaded score would differ from the one that was saved."""
        return {name: None if value != value else value for name, value in dict(given).items()}


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: str  # a built-in name, an installed `module:Class`, or `code/...:Class` within the folder
    settings: dict[str, Any]
    labels: tuple[str, ...]
    positive: str | None
    threshold: float | None  # on the positive label's probability, in a binary task
    features: dict[str, FeatureType]  # those that the model may read
    needed_columns: list[str]  # besides text: those that the model needs, and features that most training posts had
    requires_features: bool  # whether it refuses posts that mostly lack them
    revision: int  # of a built-in model
    dataset: DatasetInfo  # whose `origin` holds the column mapping
    split: SplitKind
    split_seed: int
    seed: int
    refitted: bool
    trained_threads: int
    scores: list[HeldOutScore]  # of the fit before any refit
    provenance: dict[str, Any]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and "revision" not in given and isinstance(given.get("settings"), dict)):
            return given
        settings = dict(given["settings"])
        if settings.get("precision") == "float32" and ":" not in str(given.get("model")):  # then the encoders' default
            settings["precision"] = "auto"
        return given | {
            "revision": 1,
            "settings": settings,
            "requires_features": settings.get("missing_features") == "stop",
        }

    @property
    def task(self) -> Task:
        return Task(self.labels, self.positive, metric=self.dataset.metric)

    @property
    def probability_columns(self) -> list[str]:
        return [f"p_{label}" for label in self.labels]

    def layout(self, columns: Mapping[str, str], keep: Sequence[str], **spelling: Any) -> Layout:
        """How to read a feed: as the training data was read, but for the columns named here."""
        # A column that now has another meaning loses the one that it had.
        named = set(map(name_key, columns.values()))
        before = Layout.from_origin(self.dataset.origin).columns
        mapping = {"split": ""} | {ours: theirs for ours, theirs in before.items() if name_key(theirs) not in named}
        kept = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
        return Layout(mapping | dict(columns), self.features, kept, **spelling)
