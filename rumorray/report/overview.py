"""Several leaderboards in one table, as a paper's main table has them: a row a model, and datasets across."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from rumorray.analysis import diagnostics
from rumorray.analysis.outcomes import Outcome
from rumorray.analysis.published import PublishedFigures
from rumorray.report.board import Board
from rumorray.report.content import Block, Table
from rumorray.report.diagnostics import confusions_of
from rumorray.report.scores import percent, score_title
from rumorray.report.wording import conditions, marked_title, score_record, score_text, warnings_of

_MOST_SCORES, _MOST_INTERVALS = 12, 6  # columns: more would not fit a page
_MOST_CLASSES = 8
_CAPTIONS = {"results": "Scores (%) overall and by class", "overview": "Scores (%) with 95% intervals"}


@dataclass(frozen=True)
class _Panel:
    """One dataset's part of a table. Its first column is the score that ranks the models."""

    board: Board
    cells: pd.DataFrame  # by the models' titles
    records: list[dict[str, Any]]
    sources: Sequence[str] = ()  # of published figures


def overview(datasets: Sequence[Sequence[Board]], published: PublishedFigures) -> Block:
    """The tables of settings that have a main board are shown, and the rest are folded away."""
    settings = defaultdict(list)
    for board in (board for boards in datasets for board in boards):
        settings[board.is_transfer, *conditions(board.cell)].append(board)
    mains, shown, more = [boards[0] for boards in datasets], list[Table](), list[Table]()
    for boards in settings.values():
        is_main = any(board in mains for board in boards)
        (shown if is_main else more).extend(_tables(boards, _scores, _MOST_SCORES, "results"))
        if len(boards) > 1:
            more += _tables(boards, partial(_intervals, published=published), _MOST_INTERVALS, "overview")
    return Block("Results", shown, more_title="With intervals, and in other settings", more=more)


def _scores(board: Board) -> _Panel:
    posts, rows, records = board.top.posts, {}, []
    metrics = list(dict.fromkeys([board.metric, "accuracy", "macro_f1"]))
    for outcome in _in_reading_order(board):
        by_class = dict(zip(posts.labels, diagnostics.class_scores(confusions_of(outcome))["f1"], strict=True))
        row = {score_title(metric): percent(outcome.cell[metric]) for metric in metrics}
        if len(by_class) <= _MOST_CLASSES:
            row |= {f"F1 {label}": percent(score) for label, score in by_class.items()}
        rows[outcome.cell["title"]] = row
        scores = {name: outcome.cell[name] for metric in metrics for name in (metric, f"{metric}_sd")}
        records.append(score_record(outcome) | scores | {f"f1 {label}": score for label, score in by_class.items()})
    return _Panel(board, pd.DataFrame.from_dict(rows, orient="index"), records)


def _intervals(board: Board, published: PublishedFigures) -> _Panel:
    outcomes = _in_reading_order(board)
    cells = pd.DataFrame(
        {
            score_title(board.metric): [*map(score_text, outcomes)],
            "published": [percent(outcome.cell[f"paper_{board.metric}"]) for outcome in outcomes],
        },
        [outcome.cell["title"] for outcome in outcomes],
    )
    sources = published.sources(board.cell, (published.name_of(outcome.cell) for outcome in outcomes))
    return _Panel(board, cells.loc[:, cells.any()], [*map(score_record, outcomes)], sources)


def _in_reading_order(board: Board) -> list[Outcome]:
    return [outcome for outcome in board.outcomes if outcome in board.paired]


def _tables(boards: list[Board], panel_of: Callable[[Board], _Panel], width: int, kind: str) -> Iterator[Table]:
    """As many datasets side by side as fit in that many columns."""
    panels: list[_Panel] = []
    for panel in map(panel_of, boards):
        if panels and sum(each.cells.shape[1] for each in (*panels, panel)) > width:
            yield _table(panels, kind)
            panels = []
        panels.append(panel)
    yield _table(panels, kind)


def _table(panels: list[_Panel], kind: str) -> Table:
    boards = [panel.board for panel in panels]
    outcomes = [outcome for board in boards for outcome in board.paired]
    shown = pd.concat([panel.cells for panel in panels], axis=1, sort=False)
    models, groups, bold = list(shown.index), [""], []
    for panel in panels:
        if panel.board.standings[panel.board.top] == "best":
            bold.append((models.index(panel.board.cell["title"]), len(groups)))
        groups += [panel.board.dataset] * panel.cells.shape[1]
    shown.insert(
        0, "model", [marked_title(*(each for each in outcomes if each.cell["title"] == name)) for name in models]
    )
    setting = ", ".join(conditions(boards[0].cell))
    caption = f"{_CAPTIONS[kind]}: {setting}. {_about_seeds(outcomes)}"
    caption += " Bold marks a model that is shown to beat every other." * bool(bold)
    if sources := "; ".join(dict.fromkeys(source for panel in panels for source in panel.sources)):
        caption += f" Published figures: {sources}."
    data = pd.DataFrame([record for panel in panels for record in panel.records])
    name = f"{kind} {boards[0].dataset} {setting}"
    return Table(name, caption, shown, data, bold, warnings_of(board.warnings for board in boards), groups)


def _about_seeds(outcomes: list[Outcome]) -> str:
    least, most = (pick(outcome.cell["seeds"] for outcome in outcomes) for pick in (min, max))
    if most == 1:
        return "Each is from one seed."
    return f"Each is the mean over {least}{f' to {most}' * (most > least)} seeds."
