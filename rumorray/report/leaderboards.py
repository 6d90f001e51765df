"""Each setting's ranking, beside the published scores and the strongest shortcut."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rumorray.analysis.outcomes import Outcome
from rumorray.analysis.published import PublishedFigures, Scores
from rumorray.models.registry import MODELS
from rumorray.report import charts
from rumorray.report.board import Board
from rumorray.report.comparisons import THESE_EVENTS
from rumorray.report.content import Block, Chart, Note, Section, Table
from rumorray.report.diagnostics import diagnostic_exhibits
from rumorray.report.events import event_accuracy_table, event_f1_table
from rumorray.report.provenance import Machines
from rumorray.report.scores import percent, percent_within, score_title, seed_count
from rumorray.report.wording import capitalised, leader_text, marked_title, score_record, score_text

_LEADS = {
    "Leaderboards": "Each model's mean over seeds, with a 95% interval for what it would score on new events like "
    "these. A model is best only if paired tests, corrected for their number, put it above every other. "
    "A model is behind if it is shown to be below the top one, and otherwise a contender.",
    "Transfer": "Models trained on one dataset and tested on another, with the test posts' events and stories kept out "
    "of training. Under transfer_removes=events, a story stays in training if its event has another name there.",
    "Claim detection": "The CheckThat! 2022 subtasks, each ranked by its official score.",
}


def leaderboard_sections(
    datasets: Sequence[Sequence[Board]], published: PublishedFigures, styles: charts.Styles, machines: Machines
) -> list[Section]:
    """Every dataset's main board comes before any side result."""
    blocks: dict[str, list[Block]] = {title: [] for title in _LEADS}
    for boards in datasets:
        for board in boards:
            blocks[_section_of(board)].append(_block(board, boards[0], published, styles, machines))
    return [
        Section(title, _LEADS[title], sorted(its, key=lambda block: block.is_folded)) for title, its in blocks.items()
    ]


def _section_of(board: Board) -> str:
    if board.is_transfer:
        return "Transfer"
    return "Claim detection" if board.dataset.startswith("ct22-") else "Leaderboards"


def _block(board: Board, main: Board, published: PublishedFigures, styles: charts.Styles, machines: Machines) -> Block:
    exhibits: list[Table | Chart] = [_table(board, published)]
    # The main board is drawn under each history. Other side results get tables alone.
    if board is main or (len(board.ranked) > 1 and main.alike([board], ["history"])):
        exhibits.append(_chart(board, styles))
    more = diagnostic_exhibits(board, styles if board is main else None)
    if board.cell["split"] == "event-loo":
        exhibits += [event_accuracy_table(board), event_f1_table(board)]
    elif board.top.posts.have_events:
        more.insert(1, event_accuracy_table(board))
    notes = [Note(f"{leader_text(board.top)} {board.verdict()}"), Note(board.split.description())]
    return Block(
        board.title,
        exhibits,
        [*notes, machines.note(board.ranked), *board.warnings],
        more_title="Classes, events, calibration and confusion",
        more=more,
        anchor=board.title,
        is_folded=board is not main,
    )


def _table(board: Board, published: PublishedFigures) -> Table:
    metrics = board.metrics
    rows = [_row(board, outcome, published.of_model(outcome.cell)) for outcome in board.ranked]
    data = [
        _record(outcome, metrics)
        | {"standing": board.standings[outcome], "posts_standing": board.standings_on_these_events.get(outcome)}
        for outcome in board.ranked
    ]
    # Models that are not ours, such as a shared task's winner.
    ours = [published.name_of(outcome.cell) for outcome in board.ranked]
    others = {name: each for name, each in published.in_setting(board.cell).items() if name not in (*MODELS, *ours)}
    for name, scores in others.items():
        rows.append({"model": f"{name} (published)", **_published_cells(metrics, scores)})
        data.append({"model": name, **{f"paper_{score}": value for score, value in scores.items()}})
    caption = f"Scores (%) with 95% intervals on {board.title}."
    if sources := "; ".join(published.sources(board.cell, [*ours, *others])):
        caption += f" Published figures: {sources}."
    if probe := board.probe:
        cells = {score_title(metric): percent(probe[metric]) for metric in metrics}
        cells["accuracy"] = percent_within(probe["accuracy"], probe["low"], probe["high"])
        rows.append({"model": f"probe: {probe['name']}", **cells})
        data.append({"model": f"probe: {probe['name']}", "score": probe[board.metric]})
        caption += f" The probe sees only the {probe['title']}; it is the audit's strongest."
    if "behind" in (*board.standings.values(), *board.standings_on_these_events.values()):
        caption += " A model is behind if a paired test puts it below the top one, and otherwise a contender."
    if board.standings_on_these_events:
        caption += f" The test {THESE_EVENTS} is over seeds and posts, and says nothing of new events."
    if len(board.paired) < len(board.ranked):
        caption += " Rows marked 'other data' were scored on another version of the test posts."
    shown = pd.DataFrame(rows).fillna("")
    bold = [(0, 0), (0, 1)] if board.standings[board.top] == "best" else []
    name = f"leaderboard {board.title}"
    return Table(name, caption, shown.loc[:, shown.any()], pd.DataFrame(data), bold, board.warnings)


def _row(board: Board, outcome: Outcome, published: Scores) -> dict[str, str]:
    """The columns that decide come first, since a phone shows only those."""
    first, second = board.metrics
    is_undecided = set(board.standings.values()) == {"contender"}
    return {
        "model": marked_title(outcome),
        score_title(first): score_text(outcome, first),
        "standing": "" if is_undecided else board.standings[outcome],
        THESE_EVENTS: board.standings_on_these_events.get(outcome, ""),
        score_title(second): score_text(outcome, second),
        **_published_cells(board.metrics, published),
        "seeds": seed_count(outcome.cell),
    }


def _published_cells(metrics: list[str], scores: Scores) -> dict[str, str]:
    return {f"published {score_title(metric)}": percent(scores.get(metric, np.nan)) for metric in metrics}


def _record(outcome: Outcome, metrics: list[str]) -> dict[str, Any]:
    record = score_record(outcome)
    for metric in metrics:
        found = outcome.interval(metric)
        record |= {metric: found.estimate, f"{metric}_low": found.low, f"{metric}_high": found.high}
        record |= {name: outcome.cell[name] for name in (f"{metric}_sd", f"paper_{metric}")}
    return record


def _chart(board: Board, styles: charts.Styles) -> Chart:
    score = capitalised(score_title(board.metric))
    figures = [outcome.cell[f"paper_{board.metric}"] for outcome in board.ranked]
    draw = partial(
        charts.interval_rows,
        names=[marked_title(outcome) for outcome in board.ranked],
        styles=styles,
        series={"": [outcome.interval() for outcome in board.ranked]},
        score=score,
        published=None if np.isnan(figures).all() else figures,
        chance=board.chance,
        probe=(f"probe: {board.probe['name']}", board.probe[board.metric]) if board.probe else None,
    )
    caption = f"{score} on {board.title}: the mean over seeds, and its 95% interval."
    height = charts.height_of_rows(len(board.ranked))
    return Chart(f"leaderboard {board.title}", caption, draw, height, board.warnings)
