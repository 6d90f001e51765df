"""Early detection: scores against how much of each thread a model has seen."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis.outcomes import Outcome, grouped
from rumorray.data.deadlines import Deadline
from rumorray.report import charts
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.scores import percent, score_title
from rumorray.report.wording import (
    by_model,
    capitalised,
    caveats,
    marked_title,
    score_record,
    score_text,
    setting_title,
)

_Model = dict[str, Outcome]  # by deadline
_UNITS = {"%": ("share", "Replies seen (%)"), "min": ("time", "Minutes after the source post")}


def early_section(outcomes: Sequence[Outcome]) -> Section:
    blocks = []
    for group in grouped(outcomes, across=["deadline"]):
        title = setting_title(group[0].cell, across=["deadline"])
        deadlines = sorted({Deadline.parse(outcome.cell["deadline"]) for outcome in group}, key=lambda cut: cut.amount)
        pairs = [
            _exhibits(by_model(group, "deadline"), cuts, title)
            for unit in _UNITS
            if (cuts := [cut for cut in deadlines if cut.unit == unit])
        ]
        if pairs:
            drawn, tables = zip(*pairs, strict=True)
            blocks.append(Block(title, drawn, more_title="Scores and intervals at each deadline", more=tables))
    lead = "Each model is trained once on whole threads, and scored on threads as they stood at each deadline."
    return Section("Early detection", lead, blocks)


def _exhibits(models: list[_Model], cuts: list[Deadline], setting: str) -> tuple[Chart, Table]:
    names, (kind, axis) = [str(cut) for cut in cuts], _UNITS[cuts[0].unit]
    models = [model for model in models if model.keys() & set(names)]
    names += ["all"] * any("all" in model for model in models)
    curves = {marked_title(*model.values()): {name: model[name] for name in names if name in model} for model in models}
    outcomes = [outcome for curve in curves.values() for outcome in curve.values()]
    metric, score = outcomes[0].metric, capitalised(score_title(outcomes[0].metric))
    rows = []
    for title, curve in curves.items():
        rows.append({"model": title} | {name: score_text(outcome) for name, outcome in curve.items()})
        published = {name: percent(outcome.cell[f"paper_{metric}"]) for name, outcome in curve.items()}
        if any(figure for name, figure in published.items() if name != "all"):
            rows.append({"model": f"{title}, published"} | published)
    name, notes = f"early by {kind} {setting}", caveats(outcomes)
    caption = f"{score} (%) with 95% intervals at each deadline on {setting}.{notes}"
    table = Table(
        name, caption, pd.DataFrame(rows, columns=["model", *names]), pd.DataFrame(map(score_record, outcomes))
    )

    ranked = sorted(curves, key=lambda title: -np.mean([outcome.score for outcome in curves[title].values()]))
    drawn = {title: curve for title, curve in curves.items() if title in ranked[: charts.MOST_SERIES]}
    which = f" of the {len(drawn)} leading models" if len(drawn) < len(curves) else ""
    # With too few events the band would fill the plot, and flatten the curves.
    banded = None if outcomes[0].interval().too_few else ranked[0]
    band = f" The band is the 95% interval of {banded}." if banded else ""
    caption = f"{score}{which} at each deadline on {setting}.{band}{notes}"
    draw = partial(_draw, models=drawn, banded=banded, cuts=cuts, labels=(axis, f"{score} (%)"))
    return Chart(name, caption, draw, charts.height_with_legend(len(drawn))), table


def _draw(
    axes: Axes, models: dict[str, _Model], banded: str | None, cuts: list[Deadline], labels: tuple[str, str]
) -> None:
    # Times span orders of magnitude and whole threads have none, so times are evenly spaced.
    shares = cuts[0].unit == "%"
    places = {str(cut): float(cut.amount) if shares else float(place) for place, cut in enumerate(cuts)}
    places["all"] = 100 if shares else len(cuts)
    series = {
        title: ([places[name] for name in model], [100 * outcome.score for outcome in model.values()])
        for title, model in models.items()
    }
    if banded:
        low, high = 100 * np.array([(each.low, each.high) for each in map(Outcome.interval, models[banded].values())]).T
        axes.fill_between(series[banded][0], low, high, color=charts.GREY, alpha=0.1, linewidth=0)
    charts.curves(axes, series, *labels)
    if not shares:
        axes.set_xticks(list(places.values()), [name.removesuffix("min") for name in places])
