"""Each dataset's audit: its findings, and the tables and figures behind them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from rumorray.analysis.audit.result import Audit
from rumorray.analysis.sources import label_dates
from rumorray.data.dataset import stored_names
from rumorray.report import charts
from rumorray.report.audit_text import about_probes, probe_verdict
from rumorray.report.content import Block, Chart, Link, Note, Section, Table
from rumorray.report.scores import p_text, percent, percent_within
from rumorray.report.wording import audit_anchor
from rumorray.storage import Location

_ROWS_SHOWN = 10
_LONGEST_TEXT = 160
_MOST_POINTS = 2_000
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


def audit_section(audits: list[Audit], home: Location) -> Section:
    """From one audit a dataset."""
    # A transfer's threads are those of two datasets, so it has no statistics or figures of its own.
    stored = stored_names(home)
    datasets = [audit for audit in audits if audit.dataset in stored]
    blocks = [Block("The datasets", [_statistics(datasets)])] if datasets else []
    blocks += [_block(audit, [*_dates(audit, home)], [*_charts(audit)]) for audit in datasets]
    blocks += [_block(audit) for audit in audits if audit.dataset not in stored]
    return Section("Audits", "What a model could exploit in each dataset instead of the content, worst first.", blocks)


def _statistics(audits: list[Audit]) -> Table:
    counts = ["threads", "events", "publishers", "users", "replies", "interactions"]
    data = pd.DataFrame({"dataset": audit.dataset, **vars(audit.statistics)} for audit in audits)
    data["labels"] = [", ".join(f"{label} ({count:,})" for label, count in each.items()) for each in data["labels"]]
    data = data[["dataset", *counts, "labelling", "labels"]].dropna(axis=1, how="all")
    shown = data.assign(**{name: data[name].map("{:,.0f}".format, "ignore") for name in counts if name in data})
    return Table("datasets", "The audited datasets.", shown, data)


def _block(audit: Audit, drawn: Sequence[Chart] = (), folded: Sequence[Chart] = ()) -> Block:
    notes = audit.notes if audit.findings else ("The audit found nothing.", *audit.notes)
    return Block(
        audit.dataset + (f", {audit.split} split" if audit.split else ""),
        [*drawn, _probes(audit)] if len(audit.probes) else drawn,
        notes=[Note(note.replace("`", '"')) for note in notes],
        findings=[(finding, _cases(audit, finding.check)) for finding in audit.findings],
        more_title="The evidence",
        more=[*folded, *_evidence(audit)],
        anchor=audit_anchor(audit.dataset),
    )


def _cases(audit: Audit, check: str) -> Link | None:
    """To the table that lists a finding's cases, if it has one."""
    table = {"event_keywords": "events", "label_keywords": "keywords", "collection": "collections"}.get(check, check)
    return (
        Link("See the table", _evidence_name(audit, table))
        if table in _EVIDENCE and len(getattr(audit, table))
        else None
    )


def _probes(audit: Audit) -> Table:
    shown = pd.DataFrame(
        {
            "sees only the": probe["title"],
            "shortcut": probe_verdict(probe),
            "p": p_text(probe["p_value"]),
            "accuracy": percent_within(probe["accuracy"], probe["low"], probe["high"]),
            "chance": percent(probe["chance"]),
            "balanced accuracy": percent(probe["balanced_accuracy"]),
            "balanced chance": percent(probe["balanced_chance"]),
        }
        for probe in audit.probes.to_dict("records")
    )
    place = f"the {audit.probes['part'][0]} part of {audit.dataset}"
    caption = f"Accuracy (%) with 95% intervals on {place}, of small models that see no content. {about_probes(audit)}"
    return Table(f"probes {audit.dataset}", caption, shown.loc[:, shown.any()], audit.probes)


def _evidence(audit: Audit) -> Iterator[Table]:
    for name, about in _EVIDENCE.items():
        data: pd.DataFrame = getattr(audit, name)
        if len(data):
            shown = data.head(_ROWS_SHOWN).dropna(axis=1, how="all").map(_brief, "ignore")
            extent = f" (the first {len(shown)} of {len(data):,} rows)" if len(shown) < len(data) else ""
            shown = shown.rename(columns=lambda column: column.replace("_", " "))
            yield Table(_evidence_name(audit, name), f"{about}, in {audit.dataset}{extent}.", shown, data)


def _evidence_name(audit: Audit, table: str) -> str:
    return f"audit {table} {audit.dataset}"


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


def _dates(audit: Audit, home: Location) -> Iterator[Chart]:
    """Where the date is a shortcut."""
    if any(finding.check == "date" for finding in audit.findings):
        threads = label_dates(home, audit.dataset, audit.digest)
        threads = threads.sample(min(len(threads), _MOST_POINTS), random_state=0)
        labels = threads["label"].value_counts().index[: charts.MOST_SERIES]
        dates = {str(label): threads["date"][threads["label"] == label] for label in sorted(labels)}
        caption = (
            f"When each label's threads were posted in {audit.dataset}. A point is a thread, and a bar the median."
        )
        if dates:
            yield Chart(f"dates {audit.dataset}", caption, partial(_draw_dates, dates=dates), 0.7 + 0.35 * len(dates))


def _draw_dates(axes: Axes, dates: dict[str, "pd.Series[pd.Timestamp]"]) -> None:
    random = np.random.default_rng(0)
    for row, its in enumerate(dates.values()):
        heights = row + random.uniform(-0.3, 0.3, len(its))  # so that threads of one day do not hide each other
        axes.plot(its, heights, "o", color=charts.GREY, markersize=1.8, markeredgewidth=0, alpha=0.45)
        axes.plot(pd.Series([its.median()] * 2), [row - 0.42, row + 0.42], color="black", linewidth=1.4)
    axes.set_yticks(range(len(dates)), map(charts.shortened, dates))
    axes.set(ylim=(len(dates) - 0.5, -0.5), xlabel="Date of the source post")
    axes.grid(axis="x")
    charts.date_ticks(axes)


def _series(rows: pd.DataFrame, by: str, x: str, y: str) -> charts.Series:
    """The largest groups, largest first, so that small ones are drawn on top."""
    groups = sorted(rows.groupby(by), key=lambda group: -len(group[1]))[: charts.MOST_SERIES]
    return {str(name): (group[x], group[y]) for name, group in groups}


def _draw_propagation(axes: Axes, series: charts.Series) -> None:
    style = {"linestyle": "none", "markersize": 2.2, "markeredgewidth": 0, "alpha": 0.7}
    charts.curves(
        axes, series, charts.Styles(), "Hours from the source post to the last reaction", "Replies and reposts", **style
    )
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, place: f"{value:,.10g}"))
        axis.set_minor_locator(NullLocator())


def _draw_tendencies(axes: Axes, series: charts.Series) -> None:
    charts.curves(axes, series, charts.Styles(), "The publisher's threads with the label (%)", "Publishers")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
