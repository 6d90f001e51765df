"""Each dataset's audit: its findings, and the tables and figures behind them."""

from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from rumorray.analysis.audit.result import Audit
from rumorray.report import charts
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.scores import percent, percent_within

_ROWS_SHOWN = 10
_LONGEST_TEXT = 160
_EVIDENCE = {
    "events": "The largest events",
    "keywords": "Phrases that go with one label",
    "collections": "Threads, median interactions and median hours of activity by collection and label",
    "shared_events": "Events with threads in two parts",
    "duplicates": "Held-out threads with a copy in another part",
    "overlaps": "Other datasets that hold copies of threads",
    "conflicts": "Copies of one text with different labels",
    "suspects": "Possible mislabels: the threads least like their event",
}


def audit_section(audits: Iterable[Audit]) -> Section:
    """From one audit a dataset."""
    audits = list(audits)
    blocks = [Block("The datasets", [_statistics(audits)]), *map(_block, audits)] if audits else []
    return Section("Audits", "What a model could exploit in each dataset instead of the content, worst first.", blocks)


def _statistics(audits: list[Audit]) -> Table:
    counts = ["threads", "events", "publishers", "users", "replies", "interactions"]
    data = pd.DataFrame({"dataset": audit.dataset, **vars(audit.statistics)} for audit in audits)
    data["labels"] = [", ".join(f"{label} ({count:,})" for label, count in each.items()) for each in data["labels"]]
    data = data[["dataset", *counts, "labelling", "labels"]].dropna(axis=1, how="all")
    shown = data.assign(**{name: data[name].map("{:,.0f}".format, "ignore") for name in counts if name in data})
    return Table("datasets", "The audited datasets.", shown, data)


def _block(audit: Audit) -> Block:
    return Block(
        audit.dataset + (f", {audit.split} split" if audit.split else ""),
        [_probes(audit)] if len(audit.probes) else [],
        notes=[*audit.notes] if audit.findings else ["The audit found nothing.", *audit.notes],
        findings=audit.findings,
        more_title="The evidence",
        more=[*_charts(audit), *_evidence(audit)],
    )


def _probes(audit: Audit) -> Table:
    shown = pd.DataFrame(
        {
            "probe": probe["name"],
            "part": probe["part"],
            "accuracy": percent_within(probe["accuracy"], probe["low"], probe["high"]),
            "chance": percent(probe["chance"]),
            "balanced accuracy": percent(probe["balanced_accuracy"]),
            "balanced chance": percent(probe["balanced_chance"]),
            "shortcut": "yes" if probe["shortcut"] else "not shown",
        }
        for probe in audit.probes.to_dict("records")
    )
    caption = f"Accuracy (%) with 95% intervals on {audit.dataset}, of small models that see no content."
    return Table(f"probes {audit.dataset}", caption, shown, audit.probes)


def _evidence(audit: Audit) -> Iterator[Table]:
    for name, about in _EVIDENCE.items():
        data: pd.DataFrame = getattr(audit, name)
        if len(data):
            shown = data.head(_ROWS_SHOWN).dropna(axis=1, how="all").map(_brief, "ignore")
            extent = f" (the first {len(shown)} of {len(data):,} rows)" if len(shown) < len(data) else ""
            shown = shown.rename(columns=lambda column: column.replace("_", " "))
            yield Table(f"audit {name} {audit.dataset}", f"{about}, in {audit.dataset}{extent}.", shown, data)


def _brief(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = f"{value:.2f}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _charts(audit: Audit) -> Iterator[Chart]:
    threads = audit.propagation[audit.propagation["hours"] > 0]
    if len(threads):
        by = "collection" if threads["collection"].nunique() > 1 else "label"
        series = _series(threads, by, "hours", "interactions")
        caption = f"How threads spread in {audit.dataset}, by {by}. Each point is a thread."
        draw = partial(_draw_propagation, series=series)
        yield Chart(f"propagation {audit.dataset}", caption, draw, charts.height_with_legend(len(series)))
    if audit.tendencies["repeat_publishers"].any():
        bins = audit.tendencies.assign(share=50 * (audit.tendencies["low"] + audit.tendencies["high"]))
        series = _series(bins, "label", "share", "repeat_publishers")
        caption = f"Publishers of several threads in {audit.dataset}, by the share of those that carry each label."
        draw = partial(_draw_tendencies, series=series)
        yield Chart(f"tendencies {audit.dataset}", caption, draw, charts.height_with_legend(len(series)))


def _series(rows: pd.DataFrame, by: str, x: str, y: str) -> charts.Series:
    """The largest groups, largest first, so that small ones are drawn on top."""
    groups = sorted(rows.groupby(by), key=lambda group: -len(group[1]))[: charts.MOST_SERIES]
    return {str(name): (group[x], group[y]) for name, group in groups}


def _draw_propagation(axes: Axes, series: charts.Series) -> None:
    style = {"linestyle": "none", "markersize": 2.2, "markeredgewidth": 0, "alpha": 0.7}
    charts.curves(axes, series, "Hours from the source post to the last reaction", "Replies and reposts", **style)
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, place: f"{value:,.10g}"))
        axis.set_minor_locator(NullLocator())


def _draw_tendencies(axes: Axes, series: charts.Series) -> None:
    charts.curves(axes, series, "The publisher's threads with the label (%)", "Publishers")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
