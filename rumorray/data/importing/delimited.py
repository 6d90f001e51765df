"""CSV and TSV, with any of the usual separators, with or without quoting.

Python's parser reads them, since Arrow's reads on through a stray quotation mark and swallows the rows after it.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from rumorray.data.importing.cells import MOST_TITLE_ROWS, Cells, Reject, blocks
from rumorray.data.importing.layout import Layout, numbered_columns
from rumorray.data.importing.text import MOST_LINE_CHARACTERS, not_text
from rumorray.data.schema import STRING

_DELIMITERS = "\t,;|"
_NO_DELIMITER = "\x1f"  # in a table of one column, a comma is part of the text
_CUT = "stops midway, so the file may have been cut off; if it was not, add a line end"

Record = Sequence[str]


def read_delimited(path: Path, all_lines: Iterable[str], layout: Layout) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    rest = blocks(all_lines, len)
    lines = next(rest)
    row, delimiter, header = _find_header(lines[:MOST_TITLE_ROWS], layout, path)
    width, text_place = len(header), layout.find("text", header, str(path))
    # Where the header shows no quoting, tabs suggest a file that has none at all.
    may_be_unquoted = delimiter == "\t" and not (row and lines[row - 1].startswith('"'))
    del lines[:row]
    for following in chain(rest, [[]]):
        may_be_cut = bool(lines) and not lines[-1].endswith(("\n", "\r"))
        records, unread, ends_in_quotes = _parse(lines, delimiter, width, may_be_unquoted, is_last=not following)
        uneven = [place for place, cells in enumerate(records) if len(cells) != width]
        short = [place for place in uneven if len(records[place]) < width and any(map(str.strip, records[place]))]
        faults = _fit(records, uneven, width, text_place)
        if may_be_cut and (ends_in_quotes or (short == [len(records) - 1] and len(records) > 1)):
            faults[len(records) - 1] = _CUT
        rejects = [Reject(row + 1 + place, fault, delimiter.join(records[place])) for place, fault in faults.items()]
        good = np.delete(np.arange(len(records)), list(faults))
        flat = pa.array(list(chain.from_iterable([records[place] for place in good] if faults else records)), STRING)
        columns = [flat.take(np.arange(place, len(flat), width)) for place in range(width)]
        yield Cells(header, columns, row + 1 + good, rejects, spreadsheet=True)
        row, lines = row + len(records), unread + following


def _find_header(head: list[str], layout: Layout, path: Path) -> tuple[int, str, Record]:
    """The number of the first line that names the needed columns, the separator that gives it the most, and those."""
    if not layout.header:
        tables = {each: [cells for cells in csv.reader(head, delimiter=each) if cells] or [[]] for each in _DELIMITERS}
        usual = next((each for each, rows in tables.items() if np.mean([len(row) > 1 for row in rows]) > 0.9), None)
        return 0, usual or _NO_DELIMITER, numbered_columns(max(map(len, tables[usual])) if usual else 1)
    widest: Record = []
    for number, line in enumerate(head, start=1):
        readings = [(each, next(csv.reader([line], delimiter=each, skipinitialspace=True))) for each in _DELIMITERS]
        readings.sort(key=lambda reading: -len(reading[1]))
        for delimiter, cells in readings:
            if layout.is_header(cells):
                return number, delimiter if len(cells) > 1 else _NO_DELIMITER, cells
        if sum(map(bool, widest)) < 2:
            widest = readings[0][1] or widest
    raise not_text(path, layout.encoding) if "\0" in "".join(head[:2]) else layout.missing_header(widest, str(path))


def _parse(
    lines: list[str], delimiter: str, width: int, may_be_unquoted: bool, *, is_last: bool
) -> tuple[list[Record], list[str], bool]:
    """The records, the lines of one that goes on in the next block, and whether the file ends inside a cell.

    Where quotation marks cannot be quoting, they are text, and the record is one line.
    """
    records: list[Record] = []
    start, ends_in_quotes = 0, False
    while start < len(lines):
        first, unread = start, map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(unread, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                end = first + reader.line_num
                # Whole rows between two stray marks of an unquoted TSV look like one cell with line breaks.
                if (
                    end > start + 1
                    and may_be_unquoted
                    and {line.count("\t") for line in lines[start:end]} == {width - 1}
                ):
                    break
                records.append(tuple(cells))  # the garbage collector would go over a list again and again
                start = end
            else:
                break
        except csv.Error as error:
            if "end of data" in str(error):
                if not is_last:
                    break
                # A cell was cut, unless a stray mark opened it and whole rows follow.
                is_whole = lines[-1].count(delimiter) == width - 1 and (may_be_unquoted or start < len(lines) - 1)
                ends_in_quotes |= not is_whole
        records.append(lines[start].rstrip("\r\n").split(delimiter))
        start += 1
    return records, lines[start:], ends_in_quotes


def _fit(records: list[Record], uneven: list[int], width: int, text_place: int | None) -> dict[int, str]:
    """Fit each record to the header where only empty cells differ, and say what is wrong with the others."""
    faults: dict[int, str] = {}
    opened: list[int] = []  # short records from one that ends in its text, which may be the pieces of one row
    for place in uneven:
        cells = records[place]
        if opened[-1:] != [place - 1]:
            opened = []
        if any(cell.strip() for cell in cells[width:]):
            faults[place] = f"has {len(cells)} cells, and the header {width}; quote text that holds the separator"
        elif opened and text_place is not None and len(cells) == width - text_place:
            faults |= dict.fromkeys([*opened, place], "is part of a row broken by a line break; quote such text")
        elif opened and len(cells) <= 1:
            opened.append(place)
        elif len(cells) - 1 == text_place:
            opened = [place]
        if place not in faults:
            records[place] = [*cells, *[""] * width][:width]
    return faults
