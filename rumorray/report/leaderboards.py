"""The sections that are made of leaderboards."""

from collections.abc import Sequence
from typing import Any

from rumorray.analysis.outcomes import Outcome, grouped
from rumorray.analysis.published import PublishedFigures
from rumorray.report.board import Audits, Board
from rumorray.report.content import Block, Section
from rumorray.report.overview import overview

_LEADS = {
    "Leaderboards": "Each model's mean over seeds, with a 95% interval for what it would score on new events like "
    "these. A model is best only if paired tests, corrected for their number, put it above every other. "
    "A contender is not shown to be below the top one.",
    "Transfer": "Models trained on one dataset and tested on another, with the events that they share kept out of "
    "training.",
    "Claim detection": "The CheckThat! 2022 subtasks, each ranked by its official score.",
}


def leaderboard_sections(outcomes: Sequence[Outcome], published: PublishedFigures, audits: Audits) -> list[Section]:
    """From outcomes on whole threads."""
    boards: dict[str, list[Block]] = {title: [] for title in _LEADS}
    groups = sorted(
        grouped(outcomes), key=lambda group: (group[0].cell["part"] != "test", group[0].cell["split"] == "mixed")
    )
    first_of: dict[tuple[str, str], dict[Any, Any]] = {}
    for group in groups:
        cell = group[0].cell
        first = first_of.setdefault((cell["dataset"], cell["test_dataset"]), cell)
        # Side results, such as a mixed split beside a separated one, get tables alone.
        drawn = (cell["split"], cell["part"]) == (first["split"], first["part"])
        board = Board(group, published, audits)
        boards[_section_of(cell)].append(board.block(drawn=drawn, calibration_drawn=cell is first))
    return [
        Section(
            title,
            _LEADS[title],
            overview([each for group in groups for each in group if _section_of(each.cell) == title]) + blocks,
        )
        for title, blocks in boards.items()
    ]


def _section_of(cell: dict[Any, Any]) -> str:
    if cell["dataset"] != cell["test_dataset"]:
        return "Transfer"
    return "Claim detection" if cell["dataset"].startswith("ct22-") else "Leaderboards"
