"""Finding the published scores that belong beside a cell."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rumorray.experiment.job import Published

Scores = dict[str, float]  # as fractions
_Place = tuple[str, ...]


class PublishedFigures:
    def __init__(self, tables: Iterable[Published]) -> None:
        self._scores: defaultdict[_Place, dict[str, Scores]] = defaultdict(dict)
        self._sources: defaultdict[_Place, dict[str, str]] = defaultdict(dict)
        for table in tables:
            for score, by_model in table.scores.items():
                for model, by_dataset in by_model.items():
                    for dataset, percent in by_dataset.items():
                        place = dataset, table.split, "test", table.history, table.deadline
                        self._scores[place].setdefault(model, {})[score] = percent / 100
                        self._sources[place][model] = table.source

    def in_setting(self, cell: dict[Any, Any]) -> dict[str, Scores]:
        """Of every model that was published for the cell's dataset and setting."""
        return self._scores[_place(cell)]

    def name_of(self, cell: dict[Any, Any]) -> str | None:
        """The published model that the cell repeats: by its own label, or by name if no setting is changed."""
        published = self.in_setting(cell)
        if cell["model"] != cell["model_name"] and cell["model"] in published:
            return str(cell["model"])
        is_plain = json.loads(cell["overrides"]).keys() <= {"decide", "transfer_removes"}
        return cell["model_name"] if is_plain and cell["model_name"] in published else None

    def of_model(self, cell: dict[Any, Any]) -> Scores:
        name = self.name_of(cell)
        return {} if name is None else self.in_setting(cell)[name]

    def sources(self, cell: dict[Any, Any], models: Iterable[str | None]) -> list[str]:
        known = self._sources[_place(cell)]
        return list(dict.fromkeys(known[model] for model in models if model in known))


def _place(cell: dict[Any, Any]) -> _Place:
    train, test = (cell[name].removesuffix("-bow") for name in ("dataset", "test_dataset"))
    return train if train == test else f"{train}>{test}", cell["split"], cell["part"], cell["history"], cell["deadline"]
