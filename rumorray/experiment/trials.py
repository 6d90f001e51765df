"""The trials of `tune`: how they are judged, and how they are kept, as one small file each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Json

from rumorray.errors import UserError
from rumorray.experiment.fits import as_json
from rumorray.storage import Location
from rumorray.store.files import stamp
from rumorray.store.schema import VERSION_KEY

log = logging.getLogger(__name__)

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
    },
    {VERSION_KEY: str(FORMAT_VERSION)},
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
        number = len(self.folder.files(".parquet"))
        (self.folder / f"{number:06}-{stamp()}.parquet").write_parquet(pa.Table.from_pylist([row], schema=_SCHEMA))

    def read(self) -> list[Trial]:
        """In the order in which they ended."""
        return [trial for file in self.folder.files(".parquet") for trial in _read_file(file)]


def _read_file(file: Location) -> list[Trial]:
    try:
        with file.open_parquet() as parquet:
            table = parquet.read(use_threads=False)
        version = int((table.schema.metadata or {})[VERSION_KEY])
    except (pa.ArrowInvalid, KeyError):
        log.warning("%s is damaged, so another trial takes its place.", file)
        return []
    if version > FORMAT_VERSION:
        raise UserError(f"{file} has trial format {version}; this rumorray reads {FORMAT_VERSION}. Upgrade it.")
    return [Trial(**row) for row in table.to_pylist()]
