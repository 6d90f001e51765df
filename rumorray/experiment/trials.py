"""The trials of `tune`: how they are judged, and how they are kept, as one small file each."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Json

from rumorray.append_only import AppendOnly
from rumorray.experiment.fits import as_json
from rumorray.storage import Location

FORMAT_VERSION = 1
LEAST_RIVALS = 4  # before a trial may be stopped for doing worse than they did

_SCHEMA = pa.schema(
    {
        "point": pa.string(),
        "settings": pa.string(),
        "status": pa.string(),
        "scores": pa.list_(pa.float64()),
        "seconds": pa.float64(),
        "error": pa.string(),
    }
)

Point = dict[str, Any]  # for each searched setting, a number, or the position of a choice


class Trial(BaseModel):
    model_config = ConfigDict(frozen=True)

    point: Json[Point] | Point
    settings: Json[dict[str, Any]] | dict[str, Any]  # the searched ones
    status: Literal["complete", "stopped", "failed"]
    scores: list[float]  # on dev, one for each seed that ran
    seconds: float
    error: str | None = None

    @property
    def score(self) -> float:
        """A failure counts as the worst score, which steers the search away from it."""
        return 0.0 if self.status == "failed" else fmean(self.scores)


def is_poor(scores: Sequence[float], rivals: Sequence[Sequence[float]]) -> bool:
    """The median rule: whether the mean so far is below what half of the others had after the same seeds."""
    means = [fmean(rival[: len(scores)]) for rival in rivals if len(rival) >= len(scores)]
    return len(means) >= LEAST_RIVALS and fmean(scores) < median(means)


def winner(trials: Sequence[Trial]) -> Trial | None:
    """The best mean over all the seeds; of equals, the earliest."""
    return max((trial for trial in trials if trial.status == "complete"), key=lambda trial: trial.score, default=None)


@dataclass(frozen=True)
class TrialStore:
    folder: Location

    def append(self, trial: Trial) -> None:
        row = dict(trial) | {"point": as_json(trial.point), "settings": as_json(trial.settings)}
        self._table.append(pa.Table.from_pylist([row], schema=_SCHEMA))

    def read(self) -> list[Trial]:
        """In the order in which they ended."""
        return [Trial(**row) for row in self._table.read().to_pylist()]

    @property
    def _table(self) -> AppendOnly:
        return AppendOnly(self.folder, _SCHEMA, "trial", FORMAT_VERSION)
