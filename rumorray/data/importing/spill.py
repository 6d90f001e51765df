"""Tables too large for memory: spilled to disk, and read back in pieces by an integer key."""

import math
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import offsets_of

_MOST_BINS = 64  # each is an open file
_PIECE_BYTES = 2**24


class Spill:
    """Rows in a scratch file, with a `key` column of whole numbers from 0. They are written, then read."""

    def __init__(self, scratch: Path) -> None:
        self._file = scratch / f"{uuid.uuid4().hex}.arrow"
        self._writer: pa.RecordBatchStreamWriter | None = None
        self._in_order, self._largest = True, 0  # whether each table's keys all follow those before; its most rows
        self.rows, self._bytes, self._lowest, self._highest = 0, 0, math.inf, -math.inf

    def add(self, table: pa.Table) -> None:
        if len(table):
            self._writer = self._writer or pa.ipc.new_stream(str(self._file), table.schema)
            self._writer.write_table(table)
            keys = table["key"].to_numpy()
            self._in_order, self._largest = (
                self._in_order and keys.min() > self._highest,
                max(self._largest, len(table)),
            )
            self._lowest, self._highest = min(self._lowest, int(keys.min())), max(self._highest, int(keys.max()))
            self.rows, self._bytes = self.rows + len(table), self._bytes + table.nbytes

    def read(self) -> Iterator[pa.Table]:
        """In the order of writing. Only this way of reading leaves them on disk."""
        if self._writer:
            self._writer.close()
            self._writer = None
        if self.rows:
            with pa.OSFile(str(self._file)) as source:
                yield from (pa.table(batch) for batch in pa.ipc.open_stream(source))

    def __iter__(self) -> Iterator[pa.Table]:
        yield from self.read()
        self._file.unlink(missing_ok=True)

    def pieces(self, most_rows: int = 2**20) -> Iterator[pa.Table]:
        """Pieces in the order of their keys. Rows of one key stay together and in order, however many they are."""
        most_rows = min(most_rows, self.rows * _PIECE_BYTES // max(self._bytes, 1) + 1)
        return _coalesced(self._sorted_bins(most_rows), most_rows)

    def _sorted_bins(self, most_rows: int) -> Iterator[pa.Table]:
        if self._in_order and self._largest <= most_rows:
            yield from self
        elif self.rows > most_rows and self._lowest < self._highest:
            for each in self._dealt(min(2 * math.ceil(self.rows / most_rows), _MOST_BINS), most_rows):
                yield from each._sorted_bins(most_rows)
        else:
            yield pa.concat_tables(self)

    def _dealt(self, count: int, most_rows: int) -> list["Spill"]:
        """Into bins for equal ranges of keys."""
        spills = [Spill(self._file.parent) for _ in range(count)]
        width = (self._highest - self._lowest) // count + 1
        for table in _coalesced(self, most_rows):
            bins = (table["key"].to_numpy() - self._lowest) // width
            ordered, ends = table.take(np.argsort(bins, kind="stable")), offsets_of(np.bincount(bins, minlength=count))
            for spill, start, end in zip(spills, ends[:-1], ends[1:], strict=True):
                spill.add(ordered.slice(start, end - start))
        return spills


def _coalesced(tables: Iterable[pa.Table], most_rows: int) -> Iterator[pa.Table]:
    """Join neighbouring tables, as far as they stay within `most_rows`."""
    waiting: list[pa.Table] = []
    for table in tables:
        if waiting and sum(map(len, waiting)) + len(table) > most_rows:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting = []
        waiting.append(table)
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
