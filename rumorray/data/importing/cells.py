"""What every file format is read into: blocks of cells as text, before any is given a meaning."""

import datetime
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, Mask
from rumorray.data.schema import STRING

T = TypeVar("T")

BLOCK_ROWS = 20_000
MOST_TITLE_ROWS = 100
MOST_POSTS_IN_THREAD = 2_000_000
MOST_LINE_CHARACTERS = 2**24
EXACT_WHOLE_NUMBERS = 10**15  # a spreadsheet keeps 15 digits
NOT_UTF8 = "is not UTF-8 text; save the file as UTF-8"
TOO_LONG = f"is longer than the limit of {MOST_LINE_CHARACTERS:,} characters"


class Reject(NamedTuple):
    """A row that gave no post."""

    row: int
    reason: str
    content: str = ""  # the start of what it held


@dataclass(frozen=True, eq=False)
class Cells:
    header: Sequence[str]
    columns: Sequence[pa.Array]  # of STRING
    rows: Ints  # numbered as an editor or a spreadsheet shows them
    rejects: list[Reject] = field(default_factory=list)
    spreadsheet: bool = False  # whether an export in this format escapes formulas


def blocks(items: Iterable[T], size: int = BLOCK_ROWS) -> Iterator[list[T]]:
    """At least one block, so that a table with no rows still shows its header."""
    rest = iter(items)
    block = list(islice(rest, size))
    yield block
    while block := list(islice(rest, size)):
        yield block


def mask_of(flags: pa.Array) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def matching(values: pa.Array, pattern: str) -> Mask:
    return mask_of(pc.match_substring_regex(values, pattern))


def without(values: pa.Array, dropped: Mask) -> pa.Array:
    """With nulls in those places."""
    return pc.if_else(dropped, None, values) if dropped.any() else values


def strings_of(values: Sequence[Any]) -> pa.Array:
    """Python values as text."""
    with suppress(pa.ArrowException, UnicodeEncodeError):
        return pa.array(values, STRING)
    texts = [value if type(value) is str or value is None else _spelt(value) for value in values]
    try:
        return pa.array(texts, STRING)
    except UnicodeEncodeError:  # a post cut off in the middle of an emoji
        return pa.array([text and text.encode(errors="replace").decode() for text in texts], STRING)


def strings_of_array(values: pa.Array) -> pa.Array:
    """Arrow values as text, spelt as `strings_of` would."""
    if pa.types.is_dictionary(values.type):
        return strings_of_array(values.dictionary_decode())
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        whole = (np.abs(numbers) < EXACT_WHOLE_NUMBERS) & (numbers == np.trunc(numbers))
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64))
        return without(pc.if_else(whole, integers.cast(STRING), values.cast(STRING)), np.isnan(numbers))
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))  # UTC
    try:
        return values.cast(STRING)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return strings_of(values.to_pylist())


def _spelt(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    if isinstance(value, float):
        if value != value:
            return None
        if abs(value) >= EXACT_WHOLE_NUMBERS:
            return np.format_float_scientific(value, trim="-")
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
