"""What lies behind a leaderboard: classes, confusion, calibration and ranking."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis import diagnostics
from rumorray.analysis.outcomes import Outcome
from rumorray.data.arrays import Ints
from rumorray.report import charts
from rumorray.report.board import Board
from rumorray.report.content import Chart, Table
from rumorray.report.scores import percent
from rumorray.report.wording import marked_title, stale_warnings

_RANKS = (5, 10, 50)
_MODELS_SHOWN = 4
_SMALLEST_BIN = 0.02  # as a share of the predictions; emptier bins are only noise


def diagnostic_exhibits(board: Board, styles: charts.Styles | None) -> list[Table | Chart]:
    """With `styles`, calibration is drawn too."""
    models = {marked_title(outcome): outcome for outcome in board.paired}
    counts = {name: confusions_of(outcome) for name, outcome in models.items()}
    return [
        _classes(counts, board),
        _probabilities(models, board.title),
        *([_reliability(models, board.title, styles)] if styles else []),
        *(_confusion(models[name], each, board) for name, each in counts.items()),
    ]


def confusions_of(outcome: Outcome) -> Ints:
    """For each seed of each draw."""
    draws, classes = outcome.draws or [outcome], len(outcome.posts.labels)
    return np.concatenate([diagnostics.confusions(each.posts.targets, each.predicted, classes) for each in draws])


def _classes(counts: dict[str, Ints], board: Board) -> Table:
    labels, setting = board.top.posts.labels, board.title
    scores = {name: diagnostics.class_scores(each) for name, each in counts.items()}
    data = pd.DataFrame(
        {"model": name, "label": label, "posts": counts[name][:, place].sum(axis=1).mean()}
        | {score: values[place] for score, values in found.items()}
        for name, found in scores.items()
        for place, label in enumerate(labels)
    )
    shown = pd.DataFrame(
        [[name, *map(percent, found["f1"])] for name, found in scores.items()], None, ["model", *labels]
    )
    return Table(f"classes {setting}", f"F1 (%) for each class on {setting}.", shown, data, warnings=board.warnings)


def _confusion(outcome: Outcome, counts: Ints, board: Board) -> Table:
    labels, means, model = outcome.posts.labels, counts.mean(axis=0), outcome.cell["title"]
    cells = pd.MultiIndex.from_product([[model], labels, labels], names=["model", "label", "predicted"])
    data = pd.DataFrame({"posts": means.ravel()}, cells).reset_index()
    rows = [[label, *(f"{count:.1f}" for count in row)] for label, row in zip(labels, means, strict=True)]
    return Table(
        f"confusion {model} {board.title}",
        f"Confusion matrix of {marked_title(outcome)} on {board.title}: test posts, as a mean over seeds.",
        pd.DataFrame(rows, None, ["true label", *labels]),
        data,
        warnings=stale_warnings([outcome]),
        groups=["", *[f"predicted by {marked_title(outcome)}"] * len(labels)],
    )


def _probabilities(models: dict[str, Outcome], setting: str) -> Table:
    rows = [
        {"model": name} | _probability_scores(draw)
        for name, outcome in models.items()
        for draw in outcome.draws or [outcome]
    ]
    data = pd.DataFrame(rows).groupby("model", as_index=False, sort=False).mean()
    shown = data.set_index("model").map(percent).reset_index()
    caption = f"How good the probabilities are on {setting}, times 100. Lower calibration and Brier scores are better."
    return Table(f"probabilities {setting}", caption, shown, data, warnings=stale_warnings(models.values()))


def _probability_scores(outcome: Outcome) -> dict[str, float]:
    targets, positive = outcome.posts.targets, outcome.posts.positive_class
    scores = {
        "calibration error": diagnostics.calibration_error(targets, outcome.probabilities),
        "Brier score": diagnostics.brier_score(targets, outcome.probabilities),
    }
    if positive is not None:
        ranking = targets == positive, outcome.probabilities[:, :, positive]
        scores["average precision"] = diagnostics.average_precision(*ranking)
        scores |= {f"precision at {k}": diagnostics.precision_at(k, *ranking) for k in _RANKS if k <= len(targets)}
    return scores


def _reliability(models: dict[str, Outcome], setting: str, styles: charts.Styles) -> Chart:
    series = {}
    for name, outcome in list(models.items())[:_MODELS_SHOWN]:
        bins = diagnostics.reliability(outcome.posts.targets, outcome.probabilities)
        bins = bins[bins["share"] >= _SMALLEST_BIN]
        series[name] = 100 * bins["confidence"], 100 * bins["accuracy"]
    caption = f"Calibration of the leading models on {setting}. Below the diagonal, a model is too sure of itself."
    draw = partial(_draw_reliability, series=series, styles=styles)
    return Chart(
        f"calibration {setting}", caption, draw, charts.height_with_legend(len(series)), stale_warnings(models.values())
    )


def _draw_reliability(axes: Axes, series: charts.Series, styles: charts.Styles) -> None:
    axes.plot([0, 100], [0, 100], ":", color=charts.GREY, linewidth=0.8)
    charts.curves(axes, series, styles, "Confidence (%)", "Accuracy (%)")
