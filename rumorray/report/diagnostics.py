"""What lies behind a leaderboard: classes, confusion, events, calibration and ranking."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis import diagnostics
from rumorray.analysis.outcomes import Outcome
from rumorray.data.arrays import Ints
from rumorray.report import charts
from rumorray.report.content import Chart, Table
from rumorray.report.scores import percent
from rumorray.report.wording import marked_title

_RANKS = (5, 10, 50)
_MODELS_SHOWN, _EVENTS_SHOWN = 4, 15
_SMALLEST_BIN = 0.02  # as a share of the predictions; emptier bins are only noise


def diagnostic_exhibits(ranked: Sequence[Outcome], setting: str, drawn: bool) -> list[Table | Chart]:
    """For models that were scored on the same posts, highest score first."""
    posts, models = ranked[0].posts, {marked_title(outcome): outcome for outcome in ranked}
    counts = {
        name: diagnostics.confusions(posts.targets, outcome.predicted, len(posts.labels))
        for name, outcome in models.items()
    }
    exhibits: list[Table | Chart] = [_probabilities(models, setting)]
    if drawn:
        exhibits.append(_reliability(models, setting))
    exhibits += [_classes(counts, posts.labels, setting), _confusion(counts, posts.labels, setting)]
    return [*exhibits, _events(models, setting)] if posts.have_events else exhibits


def _classes(counts: dict[str, Ints], labels: list[str], setting: str) -> Table:
    scores = {name: diagnostics.class_scores(each) for name, each in counts.items()}
    data = pd.DataFrame(
        {"model": name, "label": label, "posts": counts[name][0, place].sum()}
        | {score: values[place] for score, values in found.items()}
        for name, found in scores.items()
        for place, label in enumerate(labels)
    )
    shown = pd.DataFrame(
        [[name, *map(percent, found["f1"])] for name, found in scores.items()], None, ["model", *labels]
    )
    return Table(f"classes {setting}", f"F1 (%) for each class on {setting}.", shown, data)


def _confusion(counts: dict[str, Ints], labels: list[str], setting: str) -> Table:
    means = {name: each.mean(axis=0) for name, each in counts.items()}
    cells = pd.MultiIndex.from_product([list(means), labels, labels], names=["model", "label", "predicted"])
    data = pd.DataFrame({"posts": np.ravel(list(means.values()))}, cells).reset_index()
    name, top = next(iter(means.items()))
    rows = [[label, *(f"{count:.1f}" for count in row)] for label, row in zip(labels, top, strict=True)]
    caption = f"Posts by label (row) and prediction (column) of {name} on {setting}, as a mean over seeds."
    return Table(f"confusion {setting}", caption, pd.DataFrame(rows, None, ["label", *labels]), data)


def _events(models: dict[str, Outcome], setting: str) -> Table:
    posts = next(iter(models.values())).posts
    names = posts.event_names.drop_null().unique().to_pylist()  # the order in which events are numbered
    events = pd.DataFrame({"event": names, "posts": np.bincount(posts.events)[: len(names)]})
    scores = pd.DataFrame(
        {
            name: diagnostics.event_accuracy(posts.targets, outcome.predicted, posts.events)[: len(names)]
            for name, outcome in models.items()
        }
    )
    order = events.sort_values("posts", ascending=False, kind="stable").index
    shown = events.loc[order[:_EVENTS_SHOWN]]
    shown = pd.concat([shown, scores.loc[shown.index].iloc[:, :_MODELS_SHOWN].map(percent)], axis=1)
    caption = f"Accuracy (%) of the leading models in the largest test events of {setting}."
    return Table(f"events {setting}", caption, shown, pd.concat([events, scores], axis=1).loc[order])


def _probabilities(models: dict[str, Outcome], setting: str) -> Table:
    rows = []
    for name, outcome in models.items():
        targets, positive = outcome.posts.targets, outcome.posts.positive_class
        row = {
            "model": name,
            "calibration error": diagnostics.calibration_error(targets, outcome.probabilities),
            "Brier score": diagnostics.brier_score(targets, outcome.probabilities),
        }
        if positive is not None:
            ranking = targets == positive, outcome.probabilities[:, :, positive]
            row["average precision"] = diagnostics.average_precision(*ranking)
            row |= {f"precision at {k}": diagnostics.precision_at(k, *ranking) for k in _RANKS if k <= len(targets)}
        rows.append(row)
    data = pd.DataFrame(rows)
    shown = data.set_index("model").map(percent).reset_index()
    caption = f"How good the probabilities are on {setting}, times 100. Lower calibration and Brier scores are better."
    return Table(f"probabilities {setting}", caption, shown, data)


def _reliability(models: dict[str, Outcome], setting: str) -> Chart:
    series = {}
    for name, outcome in list(models.items())[:_MODELS_SHOWN]:
        bins = diagnostics.reliability(outcome.posts.targets, outcome.probabilities)
        bins = bins[bins["share"] >= _SMALLEST_BIN]
        series[name] = 100 * bins["confidence"], 100 * bins["accuracy"]
    caption = f"Calibration of the leading models on {setting}. Below the diagonal, a model is too sure of itself."
    draw = partial(_draw_reliability, series=series)
    return Chart(f"calibration {setting}", caption, draw, charts.height_with_legend(len(series)))


def _draw_reliability(axes: Axes, series: charts.Series) -> None:
    axes.plot([0, 100], [0, 100], ":", color=charts.GREY, linewidth=0.8)
    charts.curves(axes, series, "Confidence (%)", "Accuracy (%)")
