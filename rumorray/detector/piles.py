"""Tables too large for memory: piled up on disk, and read back in pieces by an integer key."""

import math
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import offsets_of

_MOST_BINS = 32  # each is an open file


class Pile:
    """Rows in a scratch file. They are written, then read once."""

    def __init__(self, scratch: Path) -> None:
        self.file = scratch / f"{uuid.uuid4().hex}.arrow"
        self.rows = 0
        self._writer: pa.RecordBatchStreamWriter | None = None

    def add(self, table: pa.Table) -> None:
        if len(table):
            self._writer = self._writer or pa.ipc.new_stream(str(self.file), table.schema)
            self._writer.write_table(table)
            self.rows += len(table)

    def __iter__(self) -> Iterator[pa.Table]:
        if self._writer:
            self._writer.close()
            with pa.OSFile(str(self.file)) as source:
                yield from (pa.table(batch) for batch in pa.ipc.open_stream(source))
            self.file.unlink()


class KeyedPile(Pile):
    """Rows with a `key` column, from 0."""

    lowest, highest = math.inf, -math.inf

    def add(self, table: pa.Table) -> None:
        if len(table):
            keys = table["key"].to_numpy()
            self.lowest, self.highest = min(self.lowest, int(keys.min())), max(self.highest, int(keys.max()))
            super().add(table)

    def pieces(self, most_rows: int) -> Iterator[pa.Table]:
        """Pieces in the order of their keys. Rows of one key stay together, even if there are more than `most_rows`."""
        return coalesced(self._sorted_bins(most_rows), most_rows)

    def _sorted_bins(self, most_rows: int) -> Iterator[pa.Table]:
        if self.rows > most_rows and self.lowest < self.highest:
            for pile in self._dealt(min(2 * math.ceil(self.rows / most_rows), _MOST_BINS), most_rows):
                yield from pile._sorted_bins(most_rows)
        elif self.rows:
            yield pa.concat_tables(self)

    def _dealt(self, count: int, most_rows: int) -> list["KeyedPile"]:
        """Piles for equal ranges of keys. In each, rows keep their order."""
        piles = [KeyedPile(self.file.parent) for _ in range(count)]
        width = (self.highest - self.lowest) // count + 1
        for table in coalesced(iter(self), most_rows):
            bins = (table["key"].to_numpy() - self.lowest) // width
            ordered, ends = table.take(np.argsort(bins, kind="stable")), offsets_of(np.bincount(bins, minlength=count))
            for pile, start, end in zip(piles, ends[:-1], ends[1:], strict=True):
                pile.add(ordered.slice(start, end - start))
        return piles


def coalesced(tables: Iterator[pa.Table], most_rows: int) -> Iterator[pa.Table]:
    """Join neighbouring tables, as far as they stay within `most_rows`."""
    waiting: list[pa.Table] = []
    rows = 0
    for table in tables:
        if waiting and rows + len(table) > most_rows:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, rows = [], 0
        waiting.append(table)
        rows += len(table)
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
