"""What every file format is read into: blocks of cells as text, before any is given a meaning."""

import datetime
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, Mask
from rumorray.data.importing.layout import name_key
from rumorray.data.schema import STRING

T = TypeVar("T")

BLOCK_ROWS, BLOCK_CHARACTERS = 20_000, 2**23
MOST_TITLE_ROWS = 100
_EXACT_WHOLE_NUMBERS = 10**15  # a spreadsheet keeps 15 digits


class Reject(NamedTuple):
    """A row that gave no post."""

    row: int
    reason: str
    content: str = ""  # the start of what it held
    file: str = ""


@dataclass(frozen=True, eq=False)
class Cells:
    header: Sequence[str]
    columns: Sequence[pa.Array]  # of STRING
    rows: Ints  # numbered as an editor or a spreadsheet shows them
    rejects: Sequence[Reject] = ()
    spreadsheet: bool = False  # whether an export in this format escapes formulas
    metric: str | None = None  # the official one, if the file is a lab's

    def filled(self) -> Self:
        """Without empty rows, or the header again where files were joined. In one column, that may be a post."""
        empty, same = np.ones(len(self.rows), bool), np.full(len(self.rows), self.spreadsheet and len(self.header) > 1)
        for name, column in zip(self.header, self.columns, strict=True):
            if empty.any():
                empty &= ~matching(column, r"[^\s\pZ]")
            if same.any():
                same &= mask_of(pc.equal(pc.utf8_ltrim(column, "\ufeff"), name))
        if (kept := ~(empty | same)).all():
            return self
        return replace(self, columns=[each.filter(kept) for each in self.columns], rows=self.rows[kept])

    def named(self, names: Iterable[str]) -> dict[str, pa.Array]:
        """Those of the columns that it has."""
        columns = dict(zip(map(name_key, self.header), self.columns, strict=True))
        return {name: columns[name_key(name)] for name in names if name_key(name) in columns}

    def completed(self, added: dict[str, pa.Array], dropped: Iterable[str]) -> Self:
        """Columns that it keeps stand before added ones of the same name."""
        gone = set(map(name_key, dropped))
        kept = {name: each for name, each in zip(self.header, self.columns, strict=True) if name_key(name) not in gone}
        kept |= {name: each for name, each in added.items() if name_key(name) not in map(name_key, kept)}
        return replace(self, header=list(kept), columns=list(kept.values()))


def blocks(items: Iterable[T], characters: Callable[[T], int]) -> Iterator[list[T]]:
    """At least one block, so that a table with no rows still shows its header."""
    block: list[T] = []
    size = 0
    for item in items:
        if len(block) == BLOCK_ROWS or size > BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
        block.append(item)
        size += characters(item)
    yield block


def mask_of(flags: pa.Array) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def matching(values: pa.Array, pattern: str) -> Mask:
    is_empty = values.null_count == len(values)  # as most columns are, which would take as long as any
    return np.zeros(len(values), bool) if is_empty else mask_of(pc.match_substring_regex(values, pattern))


def without(values: pa.Array, dropped: Mask) -> pa.Array:
    """With nulls in those places."""
    return pc.if_else(dropped, None, values) if dropped.any() else values


def strings_of(values: Sequence[Any] | pa.Array) -> pa.Array:
    """Python's or Arrow's values as text, spelt alike."""
    if isinstance(values, pa.Array):
        return _cast(values)
    with suppress(pa.ArrowException, UnicodeEncodeError):
        return pa.array(values, STRING)
    texts = [value if type(value) is str or value is None else _spelt(value) for value in values]
    try:
        return pa.array(texts, STRING)
    except UnicodeEncodeError:  # a post cut off in the middle of an emoji
        return pa.array([text and text.encode(errors="replace").decode() for text in texts], STRING)


def _cast(values: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))  # UTC
    if pa.types.is_dictionary(values.type):
        return _cast(values.dictionary_decode())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if not pa.types.is_floating(values.type):
            return values.cast(STRING)
        numbers = values.to_numpy(zero_copy_only=False)
        whole = (np.abs(numbers) < _EXACT_WHOLE_NUMBERS) & (numbers == np.trunc(numbers))
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64))
        return without(pc.if_else(whole, integers.cast(STRING), values.cast(STRING)), np.isnan(numbers))
    return strings_of(values.to_pylist())


def _spelt(value: Any) -> str | None:
    if isinstance(value, float):
        if abs(value) >= _EXACT_WHOLE_NUMBERS:
            return np.format_float_scientific(value, trim="-")
        return None if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
