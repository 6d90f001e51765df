"""What a service has answered: a folder of Parquet files, to which any worker on any node may add."""

import logging
import uuid
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.data.arrays import positions_in
from rumorray.data.schema import STRING, TIME
from rumorray.errors import UserError
from rumorray.storage import Location

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_VERSION_KEY = b"rumorray.format"
_MOST_FILES = 16
_THREADS = 8


@dataclass(frozen=True)
class Cache:
    """Rows of `key`, `fetched_at` and the given fields. A key's first answer stands for good."""

    folder: Location
    fields: pa.Schema

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([("key", STRING), ("fetched_at", TIME), *self.fields])

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """The rows are safely stored when this returns."""
        if rows:
            now = datetime.now(UTC)
            self._write(pa.Table.from_pylist([{**row, "fetched_at": now} for row in rows], self.schema))

    def lookup(self, keys: pa.Array) -> pa.Table:
        """A row for each key, all null where there is no answer."""
        tables = self._read()
        known = pa.concat_tables([self.schema.empty_table(), *tables.values()]).combine_chunks().sort_by("fetched_at")
        if len(tables) > _MOST_FILES:
            self._merge(known, tables)
        rows = positions_in(keys, known["key"])
        return known.take(pa.array(rows, mask=rows < 0))

    def _merge(self, rows: pa.Table, files: Iterable[Location]) -> None:
        """Only to make the next lookup quick, so it may fail. No file goes before its rows are in the new one."""
        with suppress(OSError), ThreadPoolExecutor(_THREADS) as pool:
            self._write(rows)
            pool.map(lambda file: file.filesystem.delete_file(file.path), files)

    def _write(self, table: pa.Table) -> None:
        versioned = table.replace_schema_metadata({_VERSION_KEY: str(FORMAT_VERSION)})
        (self.folder / f"{uuid.uuid4().hex}.parquet").write_parquet(versioned)

    def _read(self) -> dict[Location, pa.Table]:
        while True:
            files = self.folder.files(".parquet")
            # A file that has gone was merged by another command, into one that a new listing shows.
            with suppress(FileNotFoundError), ThreadPoolExecutor(_THREADS) as pool:
                tables = zip(files, pool.map(_read_file, files), strict=True)
                return {file: table for file, table in tables if table is not None}


def _read_file(file: Location) -> pa.Table | None:
    # Fetched before it is parsed, so that a lost connection never passes for damage and costs the reads again.
    with file.filesystem.open_input_stream(file.path) as stream:
        content = pa.BufferReader(stream.read_buffer())
    try:
        table = pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
        version = int((table.schema.metadata or {})[_VERSION_KEY])
    except (pa.ArrowInvalid, OSError, KeyError):
        log.warning("%s is damaged, so what it held will be requested again.", file)
        return None
    if version > FORMAT_VERSION:
        raise UserError(f"{file} has cache format {version}; this rumorray reads {FORMAT_VERSION}. Upgrade it.")
    return table.replace_schema_metadata()
