"""Figures that fit one column of a paper. A model has one colour and one marker in all of them."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from rumorray.analysis.intervals import Interval
from rumorray.data.arrays import Floats
from rumorray.report.cells import one_line
from rumorray.report.content import Chart
from rumorray.report.wording import STALE_MARK, capitalised

WIDTH = 3.5  # inches
MOST_SERIES = 12
# Okabe and Ito's and one of Tol's, which stay apart in the common kinds of colour blindness.
# Seven colours and twelve markers make 84 different pairs.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
_MARKERS = "osD^vP<>X*ph"
GREY = "#555555"

_CHANCE: Any = {"color": GREY, "linestyle": ":", "linewidth": 0.9}
_LONGEST_LABEL = 32
_LEGEND_KEY = 29  # points, for an entry's sample line and the gaps beside it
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
Entries = dict[str, Artist]  # of a legend


class Styles:
    """Gives each name a colour, marker and line of its own, in the order in which the names first come."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._places = {name: place for place, name in enumerate(dict.fromkeys(names))}

    def __getitem__(self, name: str) -> dict[str, Any]:
        place = self._places.setdefault(name.removesuffix(STALE_MARK), len(self._places))
        turn, colour = divmod(place, len(_COLOURS))
        line = ("-", "--", "-.")[turn % 3]
        return {"color": _COLOURS[colour], "marker": _MARKERS[place % len(_MARKERS)], "linestyle": line}


def images(chart: Chart) -> dict[str, bytes]:
    """By file suffix. The user's own matplotlib settings have no part in them."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure((WIDTH, chart.height), dpi=300, layout=(layout := ConstrainedLayoutEngine()))
        chart.draw(*figure.subplots(chart.panels, sharex=True, squeeze=False).flat)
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
    styles: Styles,
    series: Mapping[str, Sequence[Interval]],
    score: str,
    published: Sequence[float] | None = None,
    chance: float | None = None,
    probe: tuple[str, float] | None = None,
) -> None:
    """A row a model, with its estimate and interval in each series. Of two series, the first has hollow markers."""
    rows, entries = np.arange(len(names)), Entries()
    colours = [styles[name]["color"] for name in names]
    for place, (label, intervals) in enumerate(series.items()):
        low, estimate, high = _percentages(intervals)
        heights = rows + 0.36 * (place - (len(series) - 1) / 2)
        fill: Any = {"markerfacecolor": "white", "markeredgewidth": 0.8} if place < len(series) - 1 else {}
        axes.hlines(heights, low, high, color=colours, alpha=0.25 if intervals[0].too_few else 0.6)
        for name, x, y in zip(names, estimate, heights, strict=True):
            axes.plot(x, y, markersize=4, **styles[name], **fill)
        if len(series) > 1:
            entries[label] = Line2D([], [], linestyle="none", marker="o", color=GREY, **fill)
    if published is not None:
        [entries["published"]] = axes.plot(100 * np.array(published), rows, "|", color="black", markersize=7)
    if chance is not None:
        entries["chance"] = axes.axvline(100 * chance, **_CHANCE)
    if probe:
        entries[probe[0]] = axes.axvline(100 * probe[1], color="black", linestyle="--", linewidth=0.8)
    axes.set_yticks(rows, map(shortened, names))
    axes.set(xlim=(-1, 101), ylim=(len(names) - 0.4, -0.6), xlabel=f"{score} (%)")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    legend(axes, entries)


def score_curves(
    axes: Axes, series: Mapping[str, Mapping[float, Interval]], styles: Styles, x_label: str, score: str, chance: float
) -> None:
    """Each model's score at each x, above a chance line. The first model has a band for its interval."""
    entries, levels = Entries(), [100 * chance]
    for name, points in series.items():
        places = sorted(points)
        low, estimate, high = _percentages([points[place] for place in places])
        [entries[name]] = axes.plot(places, estimate, **styles[name])
        levels += [*estimate]
        # With too few events the band would fill the plot, and flatten the curves.
        if len(entries) == 1 and not points[places[0]].too_few:
            band = axes.fill_between(places, low, high, color=styles[name]["color"], alpha=0.13, linewidth=0)
            entries[f"{name}: 95% interval"] = band
            levels += [*low, *high]
    entries["chance"] = axes.axhline(100 * chance, **_CHANCE)
    # Whole tens that reach down to chance, so that a small gap does not look large.
    limits = max(10 * np.floor(min(levels) / 10 - 0.2), -2), min(10 * np.ceil(max(levels) / 10 + 0.2), 102)
    axes.set(xlabel=x_label, ylabel=f"{capitalised(score)} (%)", ylim=limits)
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    legend(axes, entries)


def curves(axes: Axes, series: Series, styles: Styles, x_label: str, y_label: str, **style: Any) -> None:
    entries = Entries()
    for label, points in series.items():
        [entries[label]] = axes.plot(*points, **styles[label] | style)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y")
    legend(axes, entries)


def date_ticks(axes: Axes) -> None:
    dates = AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]


def legend(axes: Axes, entries: Mapping[str, Artist]) -> None:
    """Below the plot, where it hides nothing."""
    labels = [shortened(label) for label in entries]
    font = FontProperties(size=_STYLE["legend.fontsize"])
    widths = np.array([text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels])
    room = 72 * WIDTH  # in points
    fitting = (n for n in range(len(labels), 1, -1) if sum(map(max, np.array_split(widths + _LEGEND_KEY, n))) <= room)
    columns = next(fitting, 1)
    axes.figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=columns)


def shortened(label: str) -> str:
    """Cut in the middle, since variants of a model differ at the end."""
    text, half = one_line(label), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def _percentages(intervals: Sequence[Interval]) -> Floats:
    """A row each for the lower bounds, the estimates and the upper bounds."""
    return np.array([(100 * each.low, 100 * each.estimate, 100 * each.high) for each in intervals]).T
