"""Changes to a job from the command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from rumorray.errors import UserError, unknown
from rumorray.experiment.job import Grid, Job, ModelEntry, SweepLabel
from rumorray.models.own_code import locate
from rumorray.models.registry import find_spec

_LIST_KEYS = ("splits", "split_seed", "history", "deadlines")
_GRID_KEYS = (*_LIST_KEYS, "decide", "device", "seeds", "transfer", "transfer_removes", "augment", "trials")


@dataclass(frozen=True)
class Overrides:
    """`datasets` and `models` narrow each grid to those named; a name that no grid has is added to all.

    A model goes by its label, or by its name where no model of the job has that label.
    A sweep's variants also go by the label that they came from.
    """

    datasets: Sequence[str] | None = None
    models: Sequence[str] | None = None
    add_models: Sequence[str] = ()
    seeds: int | None = None
    # A job key, a setting for every model that has it, or LABEL.SETTING for one model.
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for names in (self.datasets, self.models, self.add_models):
            if isinstance(names, str):
                raise UserError(f"Give datasets and models as lists, such as [{names!r}].")

    def applied_to(self, job: Job) -> Job:
        contents = [grid.given | self._datasets(grid, job) | {"models": self._models(grid, job)} for grid in job.grids]
        contents = [
            content
            for content in contents
            if content["models"] and (content.get("datasets") or content.get("transfer"))
        ]
        if not contents:
            raise UserError(f"No grid of the job '{job.name}' has both those datasets and those models.")
        self._check_keys([entry for content in contents for entry in content["models"]])
        for content in contents:
            content["models"] = [self._with_settings(entry) for entry in content["models"]]
        return Job(job.name, [Grid.parse(content | self._grid_keys(), f"Job '{job.name}'") for content in contents])

    def _datasets(self, grid: Grid, job: Job) -> dict[str, Any]:
        if self.datasets is None:
            return {}
        known = {name for other in job.grids for name in other.datasets}
        return {
            "datasets": [
                name for name in self.datasets if name in grid.datasets or (grid.datasets and name not in known)
            ],
            "transfer": [pair for pair in grid.transfer if set(pair) <= set(self.datasets)],
        }

    def _models(self, grid: Grid, job: Job) -> list[ModelEntry]:
        entries = list(grid.models)
        if self.models is not None:
            labels = {label for other in job.grids for entry in other.models for label in _labels(entry)}
            known = labels | {entry.name for other in job.grids for entry in other.models}
            names = dict.fromkeys(map(locate, self.models))
            entries = [each for each in entries if names.keys() & _labels(each) or each.name in names.keys() - labels]
            entries += [ModelEntry.model_validate(name) for name in names if name not in known]
        added = (ModelEntry.model_validate(name) for name in dict.fromkeys(map(locate, self.add_models)))
        return entries + [entry for entry in added if entry not in entries]

    def _grid_keys(self) -> dict[str, Any]:
        chosen = {key: value for key, value in self.settings.items() if key in _GRID_KEYS}
        for key in _LIST_KEYS:
            if isinstance(chosen.get(key), str):
                chosen[key] = [value.strip() for value in chosen[key].strip("[]").split(",")]
        return chosen if self.seeds is None else chosen | {"seeds": self.seeds}

    def _check_keys(self, entries: list[ModelEntry]) -> None:
        known = {*_GRID_KEYS}
        for entry in entries if self.settings else ():
            known |= {key for name in _setting_names(entry) for key in _keys(entry, name)}
        for key in self.settings.keys() - known:
            raise unknown("setting", key, (name for name in known if ("." in name) == ("." in key)))

    def _with_settings(self, entry: ModelEntry) -> dict[str, Any]:
        chosen = {
            name: self.settings[key]
            for name in (_setting_names(entry) if self.settings else ())
            for key in _keys(entry, name)
            if key in self.settings
        }
        if clash := chosen.keys() & {SweepLabel.parse(entry.label).setting, *chain(*entry.per_fold.values())}:
            raise UserError(f"`{min(clash)}` cannot be set for {entry.label}, since it is swept or tuned there.")
        return entry.given | chosen


def _labels(entry: ModelEntry) -> list[str]:
    return [SweepLabel.parse(entry.label).model, entry.label]


def _keys(entry: ModelEntry, setting: str) -> list[str]:
    """Those that set it, the most particular last."""
    return [setting, *(f"{label}.{setting}" for label in _labels(entry))]


def _setting_names(entry: ModelEntry) -> list[str]:
    return [*type(find_spec(entry.name).settings).model_fields, "workers", "decide"]
