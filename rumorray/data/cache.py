"""Answers that are dear to get again, such as X's or an encoder's, to which any worker on any node may add."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.append_only import AppendOnly
from rumorray.data.arrays import positions_in
from rumorray.data.schema import STRING, TIME
from rumorray.storage import Location

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cache:
    """Rows of `key`, the given fields and `fetched_at`. A key's first answer stands for good."""

    folder: Location
    fields: pa.Schema

    def add(self, rows: Sequence[Mapping[str, Any]] | pa.Table) -> None:
        """The rows are safely stored when this returns."""
        if len(rows):
            schema = pa.schema([("key", STRING), *self.fields])
            table = rows.cast(schema) if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, schema)
            now = pa.repeat(pa.scalar(datetime.now(UTC), TIME), len(table))
            self._table.append(table.append_column("fetched_at", now))

    def lookup(self, keys: pa.Array) -> pa.Table:
        """A row for each key, all null where there is no answer."""
        self.compact()
        known = _first_answers(self._table.read(among={"key": keys}))
        rows = positions_in(keys, known["key"])
        return known.take(pa.array(rows, mask=rows < 0))

    def compact(self) -> None:
        """Merge the files that `add` has left. Others may add meanwhile."""
        with suppress(OSError):  # it only makes lookups quick
            self._table.compact(_first_answers)

    @property
    def _table(self) -> AppendOnly:
        schema = pa.schema([("key", STRING), *self.fields, ("fetched_at", TIME)])
        return AppendOnly(self.folder, schema, "cache", FORMAT_VERSION)


def _first_answers(rows: pa.Table) -> pa.Table:
    by_age = np.argsort(rows["fetched_at"].to_numpy(), kind="stable")
    keys = rows["key"].take(by_age).combine_chunks()
    return rows.take(by_age[np.unique(positions_in(keys, keys))])
