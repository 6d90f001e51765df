"""How each fit went: its loss and dev score by epoch."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rumorray.report import charts
from rumorray.report.board import Board
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.wording import listed, marked_title, setting_title, stale_warnings

_MODELS_DRAWN = 8  # in one figure
_FIT = ["model", "split_seed", "seed", "fold"]
_MEASURES = {"loss": "Training loss", "dev_score": "Dev score", "dev_loss": "Dev loss"}


def training_section(boards: Sequence[Board], epochs: pd.DataFrame, styles: charts.Styles) -> Section:
    """`epochs` has a row for each result, fold and epoch. Fits that several settings share are drawn once."""
    blocks, drawn = list[Block](), set[str]()
    for board in boards:
        outcomes = [outcome for outcome in board.with_variants if outcome.cell["version"] not in drawn]
        drawn |= {outcome.cell["version"] for outcome in outcomes}
        titles = {key: marked_title(outcome) for outcome in outcomes for key in outcome.keys}
        rows = pd.DataFrame({"result_key": list(titles), "model": list(titles.values())}, dtype="str").merge(epochs)
        if len(rows):
            title = setting_title(board.cell, across=["part", "deadline"])
            rows = rows[[*_FIT, "epoch", *_MEASURES]]
            exhibits: list[Table | Chart] = [*_charts(rows, title, styles), _table(rows, title)]
            blocks.append(Block(title, exhibits, stale_warnings(outcomes), is_folded=bool(blocks)))
    lead = (
        "Each fit's training loss and dev score after every epoch. The dev score is the accuracy or macro-F1 by which "
        "the model picks its epoch. Some pick by the dev loss, some skip the first epochs, and a model that keeps its "
        "last epoch does not look at dev."
    )
    return Section("Training", lead, blocks)


def _charts(rows: pd.DataFrame, setting: str, styles: charts.Styles) -> Iterator[Chart]:
    models = rows["model"].unique().tolist()
    for start in range(0, len(models), _MODELS_DRAWN):
        some = rows[rows["model"].isin(models[start : start + _MODELS_DRAWN])]
        measures = [name for name in _MEASURES if some[name].notna().any()]
        what = listed([_MEASURES[name] for name in measures]).capitalize()
        caption = f"{what} by epoch on {setting}. Faint lines are single fits, and marked lines their median."
        height = charts.height_with_legend(some["model"].nunique()) + 0.9 * (len(measures) - 1)
        draw = partial(_draw, rows=some, measures=measures, styles=styles)
        yield Chart(f"training {setting}", caption, draw, height, panels=len(measures))


def _draw(*panels: Axes, rows: pd.DataFrame, measures: list[str], styles: charts.Styles) -> None:
    entries: charts.Entries = {}
    for axes, measure in zip(panels, measures, strict=True):
        for model, its in rows.dropna(subset=measure).groupby("model", sort=False):
            style, points = styles[str(model)], its[["epoch", measure]].to_numpy()
            # One line with a gap after each fit is far quicker to draw than a line a fit.
            fits = [np.vstack([points[places], [np.nan, np.nan]]) for places in its.groupby(_FIT).indices.values()]
            axes.plot(*np.vstack(fits).T, ".-", color=style["color"], linewidth=0.4, markersize=1, alpha=0.35)
            median = its.groupby("epoch")[measure].median()
            [entries[str(model)]] = axes.plot(median.index, median, markevery=max(len(median) // 6, 1), **style)
        axes.set_ylabel(_MEASURES[measure])
        axes.grid(axis="y")
    panels[-1].set_xlabel("Epoch")
    panels[-1].xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    charts.legend(panels[-1], entries)


def _table(rows: pd.DataFrame, setting: str) -> Table:
    summaries = {
        "last loss": ("loss", "last"),
        "best dev score": ("dev_score", "max"),
        "best dev loss": ("dev_loss", "min"),
    }
    models = rows.groupby(_FIT, sort=False).agg(epochs=("epoch", "max"), **summaries).groupby("model", sort=False)
    shown = models[list(summaries)].median().map("{:.3f}".format, "ignore")
    shown.insert(0, "epochs", models["epochs"].median().map("{:g}".format))
    shown.insert(0, "fits", models.size())
    caption = f"Medians over each model's fits on {setting}. The CSV file has every epoch of every fit."
    return Table(f"training {setting}", caption, shown.dropna(axis=1, how="all").reset_index(), rows)
