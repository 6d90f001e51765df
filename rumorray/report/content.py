"""What a report is made of, apart from how each part is written out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from rumorray.analysis.audit.result import Finding


@dataclass(frozen=True)
class Link:
    text: str
    anchor: str  # of a block, or the name of a table


@dataclass(frozen=True)
class Note:
    text: str
    subject: str = ""  # set in bold before the text
    link: Link | None = None
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for its files
    caption: str
    shown: pd.DataFrame  # worded for the page, LaTeX and Markdown
    data: pd.DataFrame  # whole and unrounded, for CSV
    bold: Collection[tuple[int, int]] = ()  # cells, by row and column
    warnings: Sequence[Note] = ()  # which go with it into LaTeX and Markdown
    groups: Sequence[str] = ()  # for each column, a heading that it shares with its neighbours


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    caption: str
    draw: Callable[..., None]  # takes the axes of each panel
    height: float = 2.6  # in inches
    warnings: Sequence[Note] = ()
    panels: int = 1  # one above the other, with one x axis


@dataclass(frozen=True)
class Block:
    title: str
    exhibits: Sequence[Table | Chart] = ()
    notes: Sequence[Note] = ()
    findings: Sequence[tuple[Finding, Link | None]] = ()  # each with the table of its cases
    more_title: str = ""
    more: Sequence[Table | Chart] = ()  # folded away on the page
    anchor: str = ""  # if anything links to it
    is_folded: bool = False  # a side result, of which the page shows the title until it is opened


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: Sequence[Block]  # a section without any is left out
