"""Early detection: scores against how much of each thread a model has seen."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis.outcomes import Outcome
from rumorray.data.deadlines import Deadline
from rumorray.report import charts
from rumorray.report.board import Board
from rumorray.report.content import Block, Chart, Note, Section, Table
from rumorray.report.scores import percent, score_title
from rumorray.report.wording import (
    capitalised,
    marked_title,
    score_record,
    score_text,
    setting_title,
    stale_warnings,
    warnings_of,
)

_Curve = dict[str, Outcome]  # by deadline
_UNITS = {"%": ("share", "Replies seen (%)"), "min": ("time", "Time since the source post")}


def early_section(boards: Sequence[Board], styles: charts.Styles) -> Section:
    blocks = []
    for board in sorted(boards, key=lambda board: board.is_separated is False):
        deadlines = {Deadline.parse(outcome.cell["deadline"]) for outcome in board.at_deadlines}
        if len(deadlines) == 1:
            continue
        # The probes saw whole threads, so their warning would not hold at a deadline.
        warnings = warnings_of([board.limits, stale_warnings(board.at_deadlines)])
        pairs = [
            _exhibits(board, cuts, warnings, styles)
            for unit in _UNITS
            if (cuts := sorted((cut for cut in deadlines if cut.unit == unit), key=lambda cut: cut.amount))
        ]
        drawn, tables = zip(*pairs, strict=True)
        title = setting_title(board.cell, across=["deadline"])
        blocks.append(Block(title, drawn, warnings, more_title="Scores and intervals at each deadline", more=tables))
    lead = (
        "Each model is trained once on whole threads, and scored on threads as they stood at each deadline. "
        "A model that reads only the source post has a flat line."
    )
    return Section("Early detection", lead, blocks)


def _exhibits(board: Board, cuts: list[Deadline], warnings: list[Note], styles: charts.Styles) -> tuple[Chart, Table]:
    names, models = [str(cut) for cut in cuts], defaultdict[str, _Curve](dict)
    for outcome in board.at_deadlines:
        if outcome.cell["deadline"] in (*names, "all"):
            models[outcome.cell["title"]][outcome.cell["deadline"]] = outcome
    curves = {marked_title(*curve.values()): curve for curve in models.values() if curve.keys() != {"all"}}
    names += ["all"] * any("all" in curve for curve in curves.values())
    rows = []
    for title, curve in curves.items():
        rows.append({"model": title} | {name: score_text(outcome) for name, outcome in curve.items()})
        published = {name: percent(outcome.cell[f"paper_{board.metric}"]) for name, outcome in curve.items()}
        if any(figure for name, figure in published.items() if name != "all"):
            rows.append({"model": f"{title}, published"} | published)
    setting, score = setting_title(board.cell, across=["deadline"]), capitalised(score_title(board.metric))
    name = f"early by {_UNITS[cuts[0].unit][0]} {setting}"
    caption = f"{score} (%) with 95% intervals at each deadline on {setting}."
    data = pd.DataFrame(score_record(outcome) for curve in curves.values() for outcome in curve.values())
    table = Table(name, caption, pd.DataFrame(rows, columns=["model", *names]), data, warnings=warnings)

    ranked = sorted(curves, key=lambda title: -np.mean([outcome.score for outcome in curves[title].values()]))
    drawn = {title: curves[title] for title in ranked[: charts.MOST_SERIES]}
    which = f" of the {len(drawn)} leading models" if len(drawn) < len(curves) else ""
    draw = partial(_draw, board=board, curves=drawn, cuts=cuts, styles=styles)
    caption = f"{score}{which} at each deadline on {setting}."
    if any(len({outcome.cell["seeds"] for outcome in curve.values()}) > 1 for curve in drawn.values()):
        caption += " A model's points are not all over the same number of seeds."
    return Chart(name, caption, draw, charts.height_with_legend(len(drawn) + 2), warnings), table


def _draw(axes: Axes, board: Board, curves: dict[str, _Curve], cuts: list[Deadline], styles: charts.Styles) -> None:
    # Times span orders of magnitude and whole threads have none, so times are evenly spaced.
    shares = cuts[0].unit == "%"
    places = {str(cut): float(cut.amount) if shares else float(place) for place, cut in enumerate(cuts)}
    places["all"] = 100 if shares else len(cuts)
    series = {title: {places[name]: each.interval() for name, each in curve.items()} for title, curve in curves.items()}
    charts.score_curves(axes, series, styles, _UNITS[cuts[0].unit][1], score_title(board.metric), board.chance)
    if shares:
        axes.set(xlim=(-2, 103), xticks=range(0, 101, 20))
    else:
        axes.set_xticks(list(places.values()), [*(_duration(float(cut.amount)) for cut in cuts), "all"])


def _duration(minutes: float) -> str:
    return f"{minutes / 60:g} h" if minutes >= 60 and minutes % 30 == 0 else f"{minutes:g} min"
