"""Names and phrases that several sections of the report share."""

from collections.abc import Iterable, Sequence
from typing import Any

from rumorray.analysis.outcomes import SETTING, Outcome
from rumorray.experiment.pools import seeds_in
from rumorray.report.content import Note
from rumorray.report.scores import USUAL, dataset_title, percent_within, score_title

STALE_MARK = "†"


def setting_title(cell: dict[Any, Any], *, across: Sequence[str] = ()) -> str:
    """As in `twitter15, published split, batch history`."""
    return ", ".join([dataset_title(cell), *conditions(cell, across)])


def conditions(cell: dict[Any, Any], across: Sequence[str] = ()) -> list[str]:
    axes = [axis for axis in SETTING[2:] if axis not in across and cell[axis] != USUAL.get(axis)]
    seed = f"split seed{'s' * (len(seeds_in(cell['split_seed'])) > 1)} {cell['split_seed']}"
    return [seed if axis == "split_seed" else f"{cell[axis]} {axis}" for axis in axes]


def marked_title(*outcomes: Outcome) -> str:
    """The name of the model that the outcomes share, marked if any is stale."""
    return str(outcomes[0].cell["title"]) + STALE_MARK * any(outcome.cell["stale"] for outcome in outcomes)


def score_text(outcome: Outcome, metric: str | None = None) -> str:
    found = outcome.interval(metric)
    return percent_within(found.estimate, found.low, found.high)


def leader_text(top: Outcome) -> str:
    return f"{marked_title(top)} has the top {score_title(top.metric)}, {score_text(top)}."


def score_record(outcome: Outcome) -> dict[str, Any]:
    """A row for a CSV file."""
    found, cell = outcome.interval(), outcome.cell
    names = *SETTING, "model", "overrides", "seeds", "stale", "metric"
    return {name: cell[name] for name in names} | {"score": found.estimate, "low": found.low, "high": found.high}


def stale_warnings(outcomes: Iterable[Outcome]) -> list[Note]:
    note = Note(f"{STALE_MARK} Stale: the code or data has changed since, or is not here.", is_warning=True)
    return [note] * any(outcome.cell["stale"] for outcome in outcomes)


def warnings_of(lists: Iterable[Iterable[Note]]) -> list[Note]:
    """Each once."""
    return list(dict.fromkeys(note for notes in lists for note in notes))


def audit_anchor(dataset: str) -> str:
    return f"audit of {dataset}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
