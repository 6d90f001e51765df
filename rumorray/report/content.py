"""What a report is made of, apart from how each part is written out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from rumorray.analysis.audit.result import Finding


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for its files
    caption: str
    shown: pd.DataFrame  # worded for the page, LaTeX and Markdown
    data: pd.DataFrame  # whole and unrounded, for CSV
    bold: Collection[tuple[int, int]] = ()  # cells, by row and column


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    caption: str
    draw: Callable[[Axes], None]
    height: float = 2.6  # in inches


@dataclass(frozen=True)
class Block:
    title: str
    exhibits: Sequence[Table | Chart]
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    more_title: str = ""
    more: Sequence[Table | Chart] = ()  # folded away on the page


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: Sequence[Block]  # a section without any is left out
