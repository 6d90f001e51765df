"""The quick way through lines of CSV that are regular in every respect, as nearly all are."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rumorray.data.schema import STRING

_MOST_COLUMNS = 200  # the pattern grows with them
_MOST_BYTES = 2**30


def parse_strictly(text: str, delimiter: str, width: int, *, line_breaks: bool) -> list[pa.Array] | None:
    """The columns, or None unless every row has `width` cells, each quoted properly or not at all.

    Arrow's parser would read on through a stray quotation mark, so a pattern checks the text first.
    """
    try:
        content = text.encode()
    except UnicodeEncodeError:
        return None
    if width > _MOST_COLUMNS or not 0 < len(content) < _MOST_BYTES or text.startswith("\ufeff"):
        return None
    mark, ends = rf"\x{ord(delimiter):02x}", r"\r\n"
    cell = rf'(?:"(?:[^"{"" if line_breaks else ends}]|"")*"|[^" {mark}{ends}][^{mark}{ends}]*|)'
    pattern = rf"\A(?:{cell}(?:{mark}{cell}){{{width - 1}}}\r?\n)*\z"
    if not pc.match_substring_regex(pa.scalar(content, pa.large_binary()), pattern).as_py():
        return None
    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, STRING), check_utf8=False),
    )
    return [column.combine_chunks() for column in table.columns]
