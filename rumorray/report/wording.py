"""Names and phrases that several sections of the report share."""

from collections.abc import Iterable, Sequence
from typing import Any

from rumorray.analysis.outcomes import SETTING, Outcome
from rumorray.report.scores import USUAL, dataset_title, model_title, percent_within

STALE_MARK = "†"


def setting_title(cell: dict[Any, Any], *, across: Sequence[str] = ()) -> str:
    """As in `twitter15, published split, batch history`."""
    return ", ".join([dataset_title(cell), *conditions(cell, across)])


def conditions(cell: dict[Any, Any], across: Sequence[str] = ()) -> list[str]:
    axes = [axis for axis in SETTING[2:] if axis not in across and cell[axis] != USUAL.get(axis)]
    return [f"split seed {cell[axis]}" if axis == "split_seed" else f"{cell[axis]} {axis}" for axis in axes]


def marked_title(*outcomes: Outcome) -> str:
    """The name of the model that the outcomes share, marked if any is stale."""
    return model_title(outcomes[0].cell) + STALE_MARK * any(outcome.cell["stale"] for outcome in outcomes)


def by_model(outcomes: Iterable[Outcome], axis: str) -> list[dict[str, Outcome]]:
    """For each model, its outcome at each value of the axis."""
    models: dict[tuple[str, ...], dict[str, Outcome]] = {}
    for outcome in outcomes:
        cell = outcome.cell
        models.setdefault((cell["model"], cell["model_name"], cell["overrides"]), {})[cell[axis]] = outcome
    return list(models.values())


def score_text(outcome: Outcome, metric: str | None = None) -> str:
    found = outcome.interval(metric)
    return percent_within(found.estimate, found.low, found.high)


def score_record(outcome: Outcome) -> dict[str, Any]:
    """A row for a CSV file."""
    found, cell = outcome.interval(), outcome.cell
    names = *SETTING, "model", "overrides", "seeds", "stale", "metric"
    return {name: cell[name] for name in names} | {"score": found.estimate, "low": found.low, "high": found.high}


def caveats(outcomes: Sequence[Outcome]) -> str:
    """For a caption, so that a table or figure speaks for itself wherever it is pasted."""
    few = any(outcome.interval().too_few for outcome in outcomes)
    return " There are too few test events to tell models apart." * few + stale_note(outcomes)


def stale_note(outcomes: Sequence[Outcome]) -> str:
    return f" {STALE_MARK} Stale: the code or data has changed since." * any(each.cell["stale"] for each in outcomes)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
