"""How a model's score depends on one of its settings, from a job's `sweep`."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis.breakdowns import Sweep
from rumorray.report import charts
from rumorray.report.board import Board
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.scores import score_title, seed_count
from rumorray.report.wording import STALE_MARK, capitalised, score_record, score_text, stale_warnings, warnings_of

_AXIS_LENGTH = 50  # in characters


def sensitivity_section(boards: Sequence[Board], styles: charts.Styles) -> Section:
    lead = (
        "A model's test score at each value of one setting. Picking the best value from these would be tuning on the "
        "test set, so the variants are not ranked against other models."
    )
    return Section("Sensitivity", lead, [_block(sweep, board, styles) for board in boards for sweep in board.sweeps])


def _block(sweep: Sweep, board: Board, styles: charts.Styles) -> Block:
    first = next(iter(sweep.outcomes.values())).cell
    model = sweep.model + first["title"].removeprefix(first["model"])  # with what sets it apart from another sweep
    shown = pd.DataFrame(
        [
            value + STALE_MARK * bool(outcome.cell["stale"]),
            *(score_text(outcome, metric) for metric in board.metrics),
            seed_count(outcome.cell),
        ]
        for value, outcome in sweep.outcomes.items()
    ).set_axis([sweep.setting, *map(score_title, board.metrics), "seeds"], axis=1)
    data = pd.DataFrame(
        {"setting": sweep.setting, "value": value} | score_record(outcome) for value, outcome in sweep.outcomes.items()
    )
    name, subject = f"sensitivity {model} {sweep.setting} {board.title}", f"{model} by {sweep.setting} on {board.title}"
    warnings = warnings_of([board.limits, stale_warnings(sweep.outcomes.values())])
    table = Table(name, f"Scores (%) with 95% intervals of {subject}.", shown, data, warnings=warnings)
    caption = f"{capitalised(score_title(board.metric))} of {subject}. The values are evenly spaced."
    draw = partial(_draw, sweep=sweep, model=model, board=board, styles=styles)
    return Block(subject, [table, Chart(name, caption, draw, charts.height_with_legend(3), warnings)], warnings)


def _draw(axes: Axes, sweep: Sweep, model: str, board: Board, styles: charts.Styles) -> None:
    points = {float(place): outcome.interval() for place, outcome in enumerate(sweep.outcomes.values())}
    charts.score_curves(axes, {model: points}, styles, sweep.setting, score_title(board.metric), board.chance)
    is_crowded = sum(len(value) + 2 for value in sweep.outcomes) > _AXIS_LENGTH
    slant = {"rotation": 30, "horizontalalignment": "right"} if is_crowded else {}
    axes.set_xticks(list(points), map(charts.shortened, sweep.outcomes), **slant)  # type: ignore[arg-type]
    if sweep.numbers is None:
        axes.lines[0].set_linestyle("none")  # nothing lies between two choices
