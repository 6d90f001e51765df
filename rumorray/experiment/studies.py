"""From a job to its studies: one search for each model, dataset, split, fold and history.

None is shared between datasets, splits, draws or folds, since one's dev threads may be another's test threads.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from rumorray.data.splits import fold_count
from rumorray.errors import UserError, unknown
from rumorray.experiment.fits import Setup, key_of
from rumorray.experiment.folds import draw, drawn
from rumorray.experiment.grid import Request, requests_of
from rumorray.experiment.job import Bounds, Grid, Job, ModelEntry, Space
from rumorray.experiment.trials import Point, Trial, TrialStore
from rumorray.experiment.upgrade import old_version
from rumorray.models.registry import find_spec
from rumorray.models.spec import Range
from rumorray.storage import Location

log = logging.getLogger(__name__)

SEEDS = 3  # where the job does not say


@dataclass(frozen=True)
class Study:
    grid: Grid  # the job, narrowed to this study
    request: Request  # with the settings that the job would run untuned
    space: Space
    home: Location
    fold: int = 0

    @property
    def title(self) -> str:
        cell = self.request.cell
        datasets = " to ".join(dict.fromkeys([cell.dataset, cell.test_dataset]))
        seed = f", split seed {cell.split_seed}" * bool(cell.split_seeds)
        fold = f", fold {self.fold + 1}" * (self.folds > 1 and not self.request.not_applicable)
        return f"{cell.model} on {datasets} ({cell.split}{seed}{fold}, {cell.history})"

    @property
    def folds(self) -> int:
        return fold_count(self.request.setup.data.train, self.request.cell.split)

    @property
    def fold_name(self) -> str:
        return draw(self.setup.data, self.home).fold_names[self.fold]

    @property
    def seeds(self) -> int:
        return self.grid.seeds if "seeds" in self.grid.given else SEEDS

    @cached_property
    def setup(self) -> Setup:
        """On one worker, and with a clean dev part even for a model that never looks at one."""
        setup = self.request.setup
        return replace(setup, data=drawn(replace(setup.data, needs_dev=True), self.home), workers=1)

    @cached_property
    def store(self) -> TrialStore:
        space = {name: dict(values) if isinstance(values, Bounds) else values for name, values in self.space.items()}
        search = space, self.seeds, self.setup.data.test.metric, *[self.fold] * (self.folds > 1)
        old, new = (
            TrialStore(self.home / "trials" / key_of(version, *search))
            for version in (old_version(self.setup, self.setup.implementation, self.home), self.setup.version)
        )
        return old if old.folder.files(".parquet") else new

    @property
    def size(self) -> float:
        """How many different trials there are."""
        return math.prod(
            len(points) if (points := whole_points(values)) else math.inf for values in self.space.values()
        )

    def remaining(self, stored: Sequence[Trial]) -> int:
        """As in `run`, what failed is not counted as done."""
        return max(int(min(self.grid.trials, self.size)) - sum(trial.status != "failed" for trial in stored), 0)

    def first_points(self, stored: Sequence[Trial]) -> list[Point]:
        """The untuned settings if they lie in the space, and then all of it if the trials suffice."""
        untuned: Point = {name: self._position(name) for name in self.space}
        points = [] if None in untuned.values() else [untuned]
        if self.size <= self.grid.trials:
            every = (
                dict(zip(self.space, each, strict=True)) for each in product(*map(whole_points, self.space.values()))
            )
            points += [point for point in every if point != untuned]
        tried = [trial.point for trial in stored if trial.status != "failed"]
        return [point for point in points if point not in tried]

    def settings_at(self, point: Point) -> dict[str, Any]:
        return {
            name: point[name] if isinstance(values, Bounds) else values[point[name]]
            for name, values in self.space.items()
        }

    def setup_at(self, point: Point) -> Setup:
        setup, label = self.setup, self.request.cell.model
        settings = self.request.spec.resolve("", {**setup.settings, **self.settings_at(point)}, label)
        if {*settings.related_datasets} - {setup.data.train.name} != {each.name for each in setup.data.related}:
            raise UserError(f"{label}: related datasets cannot be searched. Compare them with `sweep:`.")
        inputs = settings.inputs(setup.data.train, self.home)
        return replace(setup, settings=settings.model_dump(mode="json"), inputs=inputs)

    def _position(self, name: str) -> float | None:
        values, untuned = self.space[name], self.setup.settings[name]
        if isinstance(values, Bounds):
            return untuned if untuned is not None and values.low <= untuned <= values.high else None
        return values.index(untuned) if untuned in values else None


def studies_of(job: Job, home: Location) -> list[Study]:
    """What cannot be tuned is left out, with the reason in the log."""
    wanted = [(grid, entry, _space(grid, entry)) for grid in job.grids for entry in grid.models]
    studies, reasons = [], []
    for grid, entry, space in wanted:
        if entry.per_fold or not space:
            why = "is tuned already" if entry.per_fold else "has nothing to search; give it `search:`"
            reasons.append(f"{entry.label} {why}")
            continue
        for study in _studies(job.name, grid, entry, space, home):
            if obstacle := study.request.not_applicable or study.request.unavailable:
                reasons.append(f"{study.title}: {obstacle}")
            else:
                studies += [replace(study, fold=number) for number in range(study.folds)]
    if not studies:
        raise UserError(f"Nothing in the job can be tuned. {'. '.join(reasons)}.")
    for reason in reasons:
        log.warning("Not tuned: %s.", reason)
    return studies


def _studies(job: str, grid: Grid, entry: ModelEntry, space: Space, home: Location) -> Iterator[Study]:
    whole_threads = grid.model_copy(update={"models": [entry], "deadlines": ["all"]})
    requests = requests_of(Job(job, [whole_threads]), home)
    for request in {replace(request.cell, part=""): request for request in requests}.values():
        cell = request.cell
        narrowed = {"models": [entry], "splits": [cell.split], "history": [cell.history]}
        if cell.dataset == cell.test_dataset:
            narrowed |= {"datasets": [cell.dataset], "transfer": []}
        else:
            narrowed |= {"datasets": [], "transfer": [(cell.dataset, cell.test_dataset)]}
        yield Study(grid.model_copy(update=narrowed), request, space, home)


def _space(grid: Grid, entry: ModelEntry) -> Space:
    """The model's own `search`, or else the grid's, or else its declared ranges, less what the job fixes."""
    spec = find_spec(entry.name)
    known = {name for each in grid.models for name in type(find_spec(each.name).settings).model_fields}
    for name in sorted((grid.search or {}).keys() - known):
        raise unknown("setting under `search`", name, known)
    if both := sorted((entry.search or {}).keys() & entry.settings.keys()):
        raise UserError(f"{entry.label} both sets `{both[0]}` and searches it. Keep one of the two.")
    declared: Space = {
        name: Bounds(low=values.low, high=values.high, log=values.log) if isinstance(values, Range) else list(values)
        for name, values in spec.search.items()
    }
    shared = {name: values for name, values in (grid.search or {}).items() if hasattr(spec.settings, name)}
    space = entry.search if entry.search is not None else shared or declared

    def typed(name: str, value: Any) -> Any:
        return spec.resolve("", entry.settings | {name: value}, entry.label).model_dump(mode="json")[name]

    def checked(name: str, values: Bounds | list[Any]) -> Bounds | list[Any]:
        if isinstance(values, Bounds):
            return values.model_copy(update={"low": typed(name, values.low), "high": typed(name, values.high)})
        choices = [typed(name, value) for value in values]
        return [value for position, value in enumerate(choices) if value not in choices[:position]]

    return {name: checked(name, values) for name, values in space.items() if name not in entry.settings}


def whole_points(values: Bounds | list[Any]) -> range:
    """Empty for a range of real numbers."""
    if not isinstance(values, Bounds):
        return range(len(values))
    low, high = values.low, values.high
    return range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else range(0)
