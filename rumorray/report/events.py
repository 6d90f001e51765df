"""A leaderboard's scores in each test event."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rumorray.analysis.breakdowns import event_scores
from rumorray.analysis.diagnostics import event_accuracy
from rumorray.report.board import Board
from rumorray.report.content import Note, Table
from rumorray.report.scores import percent, score_title
from rumorray.report.wording import capitalised, listed, marked_title, stale_warnings

_EVENTS_SHOWN = 9


def event_accuracy_table(board: Board) -> Table:
    """Quick enough for thousands of events."""
    posts = board.top.posts
    names = posts.event_names.drop_null().unique().to_pylist()  # the order in which events are numbered
    sizes = pd.Series(np.bincount(posts.events[np.unique(posts.numbers)])[: len(names)], names)
    sizes = sizes.sort_values(ascending=False, kind="stable")
    scores = pd.DataFrame(
        {
            marked_title(each): event_accuracy(posts.targets, each.predicted, posts.events)[: len(names)]
            for each in board.paired
        },
        names,
    ).loc[sizes.index]
    data = pd.concat([sizes.rename("posts"), scores], axis=1).rename_axis("event").reset_index(allow_duplicates=True)
    return _table(f"events {board.title}", board, "accuracy", sizes, scores, data)


def event_f1_table(board: Board) -> Table:
    by_model = {marked_title(outcome): event_scores([outcome]).set_index("event") for outcome in board.paired}
    events = next(iter(by_model.values()))
    scores = pd.DataFrame({name: its["macro_f1"] for name, its in by_model.items()})
    warnings = []
    if lacking := events[:_EVENTS_SHOWN].dropna(subset="absent_labels").index.tolist():
        text = f"Some labels have no post in {listed(lacking)}. Each counts as 0 in that event's macro-F1."
        warnings.append(Note(text, is_warning=True))
    data = pd.concat(by_model.values()).reset_index()
    return _table(f"events macro f1 {board.title}", board, "macro_f1", events["test_threads"], scores, data, warnings)


def _table(
    name: str,
    board: Board,
    metric: str,
    sizes: "pd.Series[int]",
    scores: pd.DataFrame,
    data: pd.DataFrame,
    warnings: Sequence[Note] = (),
) -> Table:
    """`sizes` and `scores` have a row an event, largest first, and `scores` a column a model."""
    largest = sizes.index[:_EVENTS_SHOWN]
    rows = [["(test posts)", *sizes[largest], len(np.unique(board.top.posts.numbers))]]
    for outcome, model in zip(board.paired, scores, strict=True):
        rows.append([model, *map(percent, scores[model][largest]), percent(outcome.cell[metric])])
    shown = pd.DataFrame(rows, None, ["model", *largest, "pooled"])
    which = (
        "each test event" if len(largest) == len(sizes) else f"the {len(largest)} largest of {len(sizes)} test events"
    )
    caption = f"{capitalised(score_title(metric))} (%) in {which} of {board.title}, and on all posts pooled."
    return Table(name, caption, shown, data, warnings=[*warnings, *stale_warnings(board.paired)])
