"""The history of nightly runs."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis.outcomes import SETTING
from rumorray.report import charts
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.scores import percent, score_title
from rumorray.report.titles import model_titles
from rumorray.report.wording import capitalised, setting_title

_RUNS_SHOWN = 14
# What a run is said to have changed, and the column that shows it.
_CHANGES = {"code": "fingerprint", "data": "test_digest", "versions": "versions", "hardware": "hardware"}


def nightly_section(rows: pd.DataFrame, styles: charts.Styles) -> Section:
    """From each nightly run's own rows."""
    rows = rows.assign(started=rows.groupby("run_id")["finished"].transform("min"))
    finished = rows[rows["status"] == "ok"]
    blocks = [_block(setting, styles) for _, setting in finished.groupby(list(SETTING))]
    return Section("Nightly runs", "The same job, computed afresh each night. Scores are means over seeds.", blocks)


def _block(rows: pd.DataFrame, styles: charts.Styles) -> Block:
    newest = rows.sort_values("started").iloc[-1].to_dict()
    title, metric = setting_title(newest), newest["metric"]
    rows = rows.assign(model=model_titles(rows))
    data = rows.groupby(["started", "run_id", "model"], as_index=False).agg(
        score=(metric, "mean"),
        score_sd=(metric, "std"),
        seeds=(metric, "count"),
        seconds=("seconds", "mean"),
        **{column: (column, "first") for column in _CHANGES.values()},
    )
    scores = data.pivot_table("score", ["started", "run_id"], "model")
    starts, score = pd.DatetimeIndex(scores.index.get_level_values("started")), capitalised(score_title(metric))
    runs = pd.DataFrame({"run (UTC)": starts.strftime("%Y-%m-%d %H:%M")}, scores.index)
    changes = _changes(data).rename("changed")
    shown = pd.concat([runs, scores.map(percent), *[changes] * bool(changes.any())], axis=1)[::-1].head(_RUNS_SHOWN)
    table = Table(f"nightly {title}", f"{score} (%) in the latest nightly runs on {title}.", shown, data)
    if len(scores) < 2:
        return Block(title, [table])
    series = {str(model): (starts, 100 * each.to_numpy()) for model, each in list(scores.items())[: charts.MOST_SERIES]}
    draw, height = partial(_draw, series=series, styles=styles, score=score), charts.height_with_legend(len(series))
    return Block(title, [table, Chart(table.name, f"{score} in each nightly run on {title}.", draw, height)])


def _changes(data: pd.DataFrame) -> "pd.Series[str]":
    """For each run, what differs from the last run of the same model."""
    columns = list(_CHANGES.values())
    before = data.groupby("model")[columns].shift()
    differs = (before.notna() & (before != data[columns])).groupby([data["started"], data["run_id"]]).any()
    words = [", ".join(word for word, column in _CHANGES.items() if run[column]) for run in differs.to_dict("records")]
    return pd.Series(words, differs.index)


def _draw(axes: Axes, series: charts.Series, styles: charts.Styles, score: str) -> None:
    charts.curves(axes, series, styles, "", f"{score} (%)", markersize=2.5)
    charts.date_ticks(axes)
