"""From a job to the cells that it asks for."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeVar

from rumorray.choices import Decide
from rumorray.data.catalog import obtain
from rumorray.data.dataset import DatasetInfo
from rumorray.data.splits import default_split, scored_parts
from rumorray.enrich.augment import Augment, donors_of, prepare
from rumorray.errors import UnavailableError, UserError
from rumorray.experiment.fits import DONOR, Cell, Score, Setup, as_json, fingerprint_of, key_of, short_name
from rumorray.experiment.folds import DataChoice, draw, drawn
from rumorray.experiment.job import Device, Grid, Job, ModelEntry
from rumorray.models import own_code
from rumorray.models.contract import Task
from rumorray.models.registry import find_spec
from rumorray.models.spec import ModelSpec, Resources, Settings
from rumorray.storage import Location

T = TypeVar("T")

MOST_RESULTS = 500_000  # a plan holds them all in memory


@dataclass(frozen=True)
class Request:
    """A cell of a job, and how to fill it."""

    cell: Cell
    setup: Setup
    spec: ModelSpec
    deadline: str  # "all" where the cell's cannot matter
    seeds: int
    device: Device
    not_applicable: str | None  # the reason: the dataset lacks what the cell needs
    unavailable: str | None  # the reason: the model cannot be had

    @property
    def resources(self) -> Resources:
        return self.spec.resources

    def scores(self) -> list[Score]:
        return [Score(self.cell, self.setup, self.deadline, seed) for seed in range(self.seeds)]


def requests_of(job: Job, home: Location) -> list[Request]:
    """Each cell once, with the most seeds that any grid wants. Datasets are built if need be."""
    # A misspelt model is reported before anything is downloaded.
    models = dict.fromkeys(entry.name for grid in job.grids for entry in grid.models)
    specs = {name: find_spec(name) for name in models}
    code = {name: own_code.snapshot(name, spec.implementation) for name, spec in specs.items()}
    for grid in job.grids:
        for entry in grid.models:
            specs[entry.name].resolve("", entry.settings, entry.label)
    names = dict.fromkeys(name for grid in job.grids for pair in grid.pairs for name in pair)
    expansion = _Expansion(home, specs, code, {name: obtain(name, home) for name in names})
    requests: dict[tuple[Cell, str], Request] = {}
    results = 0
    for grid in job.grids:
        for request in expansion.requests(grid):
            if (results := results + request.seeds) > MOST_RESULTS:
                raise UserError(
                    f"{job.name} asks for more than the limit of {MOST_RESULTS:,} results (cells times seeds)."
                )
            key = request.cell, request.setup.fingerprint  # two files may have a class of one name
            if key not in requests or request.seeds > requests[key].seeds:
                requests[key] = request
    return list(requests.values())


@dataclass
class _Expansion:
    home: Location
    specs: dict[str, ModelSpec]
    code: dict[str, own_code.Snapshot]
    datasets: dict[str, DatasetInfo]
    _obtained: dict[Hashable, tuple[Any, str | None]] = field(default_factory=dict)

    def requests(self, grid: Grid) -> Iterator[Request]:
        for train_name, test_name in grid.pairs:
            train, test = self.datasets[train_name], self.datasets[test_name]
            for split, seed, entry in product(grid.splits or [default_split(train)], grid.split_seed, grid.models):
                spec, is_binary = self.specs[entry.name], Task(train.labels, test.positive).is_binary
                decide: Decide = grid.decide_of(entry) if is_binary else "likeliest"
                needs_dev = "dev" not in spec.ignores or (decide == "threshold" and not spec.out_of_fold)
                data = DataChoice(train, test, split, seed, needs_dev, grid.transfer_removes)
                yield from self._of_model(grid, entry, data, decide)

    def _of_model(self, grid: Grid, entry: ModelEntry, data: DataChoice, decide: Decide) -> Iterator[Request]:
        spec, code, augment = self.specs[entry.name], self.code[entry.name], grid.augment_of(entry)
        settings = spec.resolve(data.train.family, entry.settings, entry.label)
        obstacle = _obstacle(spec, data)
        inputs, unavailable = ({}, None) if obstacle else self._obtain_inputs(entry.name, settings, data.train)
        data = data if obstacle else drawn(data, self.home)
        if augment and not obstacle:
            (digest, donors), lacking = self._obtain_rows(augment, data.train)
            data, inputs, unavailable = replace(data, augment=digest), inputs | donors, unavailable or lacking
        related = [obtain(name, self.home) for name in sorted({*settings.related_datasets} - {data.train.name})]
        data = replace(data, related=tuple(related))
        inputs = inputs | {DONOR + each.name: each.digest for each in related}
        with own_code.pinned(code):
            model = entry.name, spec.implementation, fingerprint_of(entry.name, spec.implementation)
        prior = Setup(data, "prior", decide, *model, settings.model_dump(mode="json"), inputs, entry.workers, code)
        own = [] if obstacle else self._fold_settings(entry, data)
        for each in own:
            its_inputs, lacking = self._obtain_inputs(entry.name, each, data.train)
            prior = replace(prior, per_fold=(*prior.per_fold, (each.model_dump(mode="json"), inputs | its_inputs)))
            unavailable = unavailable or lacking
        place = data.train.name, data.test.name, data.split, data.split_seed
        overrides = overrides_of(grid, entry, spec, data.train.family, data.test.positive, data.is_transfer)
        names = entry.label, short_name(entry.name), overrides, grid.pool
        # A deadline also takes counts out of the features, which even a model of the source post may read.
        reads_counts = "features" in data.test.fields and any(map(spec.reads_features, own or [settings]))
        is_timeless = "deadline" in spec.ignores and not reads_counts
        for history in grid.history:
            setup = prior if "history" in spec.ignores else replace(prior, history=history)
            for part, deadline in product(scored_parts(data.test, data.split) or ["test"], grid.deadlines):
                cell, cut = Cell(*place, part, history, deadline, *names), "all" if is_timeless else deadline
                reason = obstacle or _deadline_obstacle(spec, data.test, deadline)
                yield Request(cell, setup, spec, cut, grid.seeds, grid.device, reason, unavailable)

    def _fold_settings(self, entry: ModelEntry, data: DataChoice) -> list[Settings]:
        """Each fold's own settings, if the entry has such."""
        names = draw(data, self.home).fold_names if entry.per_fold else []
        if set(names) - entry.per_fold.keys():
            raise UserError(
                f"{entry.label} was tuned for other folds than those of {data.test.name} ({data.split}, split seed "
                f"{data.split_seed}), so it may have been chosen by their test threads. Run `rumorray tune` again."
            )
        chosen = (entry.settings | entry.per_fold[name] for name in names)
        return [self.specs[entry.name].resolve(data.train.family, each, entry.label) for each in chosen]

    def _obtain_inputs(self, model: str, settings: Settings, dataset: DatasetInfo) -> tuple[dict[str, str], str | None]:
        key = model, settings.model_dump_json(), dataset.name
        return self._once(key, lambda: settings.inputs(dataset, self.home), {})

    def _obtain_rows(self, augment: Augment, dataset: DatasetInfo) -> tuple[tuple[str, dict[str, str]], str | None]:
        def digests() -> tuple[str, dict[str, str]]:
            donors = {DONOR + donor.name: donor.digest for donor in donors_of(augment, dataset, self.home)}
            return prepare(augment, dataset, self.home), donors

        # Rows that cannot be had still need a digest, or a plain fit's result would answer for them.
        return self._once((augment, dataset.name), digests, ("unavailable", {}))

    def _once(self, key: Hashable, obtain: Callable[[], T], stand_in: T) -> tuple[T, str | None]:
        """What was obtained, or else the stand-in and why."""
        if key not in self._obtained:
            try:
                self._obtained[key] = obtain(), None
            except UnavailableError as error:
                self._obtained[key] = stand_in, str(error)
        return self._obtained[key]


def overrides_of(
    grid: Grid, entry: ModelEntry, spec: ModelSpec, family: str, positive: str | None, is_transfer: bool
) -> str:
    """All that sets a cell's model apart from the one that its name alone would give."""
    chosen, usual = (spec.resolve(family, each, entry.label).model_dump(mode="json") for each in (entry.settings, {}))
    changes = {name: value for name, value in chosen.items() if value != usual[name]}
    if entry.per_fold:
        changes["per_fold"] = key_of(entry.per_fold)[:6]
    if is_transfer and grid.transfer_removes == "events":
        changes["transfer_removes"] = "events"
    if entry.workers > 1:
        changes["workers"] = entry.workers
    if positive is not None and grid.decide_of(entry) == "likeliest":
        changes["decide"] = "likeliest"
    if augment := grid.augment_of(entry):
        options = augment.model_dump(exclude_defaults=True, exclude={"languages", "datasets"})
        sources = "+".join([*augment.languages, *augment.datasets])
        changes["augment"] = " ".join([sources, *(f"{name}:{value}" for name, value in options.items())])
    return as_json(changes)


def _obstacle(spec: ModelSpec, data: DataChoice) -> str | None:
    for dataset in (data.train, data.test):
        if lacking := sorted(spec.needs - dataset.fields):
            return f"{dataset.name} has no {' or '.join(lacking).replace('_', ' ')}"
    return data.obstacle


def _deadline_obstacle(spec: ModelSpec, test: DatasetInfo, deadline: str) -> str | None:
    if deadline != "all" and "deadline" not in spec.ignores and "reply_times" not in test.fields:
        return f"{test.name} has no reply times to set a deadline by"
    return None
