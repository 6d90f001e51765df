"""Figures that fit one column of a paper. Series differ in shape as well as in colour."""

import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from rumorray.analysis.intervals import Interval
from rumorray.report.content import Chart
from rumorray.report.formats import one_line

WIDTH = 3.5  # inches
MOST_SERIES = 12
# Okabe and Ito's, which stay apart in every common kind of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#555555"

_MARKERS = "osD^vP<>X*ph"
_LONGEST_LABEL = 32
_STYLE: Any = {
    # Both come with matplotlib. The first matches a paper's Times, and is four times as quick to embed.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "text.hinting": "no_hinting",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0.1,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "text.parse_math": False,  # a label with two dollar signs is still text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}

Series = Mapping[str, tuple[Any, Any]]  # x and y by name


def images(chart: Chart) -> dict[str, bytes]:
    """By file suffix. The user's own matplotlib settings have no part in them."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure((WIDTH, chart.height), dpi=300, layout=(layout := ConstrainedLayoutEngine()))
        chart.draw(figure.add_subplot())
        # Laid out once, where `savefig` would do it for each format, at the cost of a further drawing.
        layout.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def height_of_rows(rows: int, series: int = 1) -> float:
    return 0.95 + rows * (0.14 + 0.04 * series)


def height_with_legend(entries: int) -> float:
    return 2.2 + 0.14 * ((entries + 1) // 2)


def interval_rows(
    axes: Axes,
    names: Sequence[str],
    series: Mapping[str, Sequence[Interval]],
    score: str,
    marks: Mapping[str, Sequence[float]] | None = None,
    lines: Mapping[str, float] | None = None,
) -> None:
    """A row a name, with each series' estimate and interval. `marks` have a value a row, and `lines` cross them all."""
    rows, entries = np.arange(len(names)), dict[str, Artist]()
    for place, (label, intervals) in enumerate(series.items()):
        low, estimate, high = 100 * np.array([(each.low, each.estimate, each.high) for each in intervals]).T
        heights = rows + 0.32 * (place - (len(series) - 1) / 2)
        axes.hlines(heights, low, high, color=COLOURS[place], alpha=0.2 if intervals[0].too_few else 0.6)
        [entries[label]] = axes.plot(estimate, heights, _MARKERS[place], color=COLOURS[place])
    for label, values in (marks or {}).items():
        [entries[label]] = axes.plot(100 * np.array(values), rows, "|", color="black", markersize=7)
    for label, value in (lines or {}).items():
        entries[label] = axes.axvline(100 * value, color=COLOURS[1], linestyle="--", linewidth=0.9)
    axes.set_yticks(rows, map(shortened, names))
    axes.set(xlim=(-1, 101), ylim=(len(names) - 0.4, -0.6), xlabel=f"{score} (%)")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    legend(axes, entries)


def curves(axes: Axes, series: Series, x_label: str, y_label: str, **style: Any) -> None:
    entries: dict[str, Artist] = {}
    for place, ((label, points), colour) in enumerate(zip(series.items(), cycle(COLOURS))):
        own: Any = {"marker": _MARKERS[place], "color": colour, "linestyle": "-" if place < len(COLOURS) else "--"}
        [entries[label]] = axes.plot(*points, **own | style)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y")
    legend(axes, entries)


def legend(axes: Axes, entries: Mapping[str, Artist]) -> None:
    """Below the plot, where it hides nothing."""
    labels = [shortened(label) for label in entries]
    columns = max(1, min(len(labels), 66 // (max(map(len, labels)) + 6)))
    axes.figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=columns)


def shortened(label: str) -> str:
    """Cut in the middle, since variants of a model differ at the end."""
    text, half = one_line(label), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
