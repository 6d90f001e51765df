"""A table kept as a folder of Parquet files that never change, so that any number of writers need no lock."""

import logging
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from rumorray.errors import check_format
from rumorray.storage import VERSION_KEY, Location

log = logging.getLogger(__name__)

OUTAGE_SECONDS = 600
MOST_SMALL_FILES = 32
_SMALL_FILE_BYTES = 8 * 2**20
_MERGED_BYTES_IN_MEMORY = 128 * 2**20
_THREADS = 8
# How Arrow words a bucket's answers that waiting does not mend.
_REFUSAL = re.compile(r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT_MATCH|NO_SUCH_BUCKET|HTTP status 40[0-4]")


def stamp() -> str:
    """A unique name that sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}"


@dataclass(frozen=True)
class AppendOnly:
    """During a compaction, or after one that crashed, a reader may get a row twice."""

    folder: Location
    schema: pa.Schema
    kind: str  # what messages call it
    version: int

    def files(self) -> list[Location]:
        """Oldest first."""
        return self.folder.files(".parquet")

    def append(self, rows: pa.Table) -> None:
        """Rows cost training or money, so they wait for a bucket that is away."""
        patiently = Retrying(
            retry=retry_if_exception(_is_outage),
            stop=stop_after_delay(0 if self.folder.is_local else OUTAGE_SECONDS),
            wait=wait_exponential(max=15),
            before_sleep=lambda state: log.warning("%s cannot be reached. Trying again.", self.folder),
            reraise=True,
        )
        versioned = rows.replace_schema_metadata({VERSION_KEY: str(self.version)})
        patiently((self.folder / f"{stamp()}.parquet").write_parquet, versioned)

    def read(self, columns: Sequence[str] | None = None, among: Mapping[str, pa.Array] | None = None) -> pa.Table:
        """Those columns of the rows whose values are `among` the given ones."""
        names = columns or self.schema.names

        def selected(file: Location) -> pa.Table | None:
            if (rows := self.read_file(file, names)) is None:
                return None
            for name, values in (among or {}).items():
                rows = rows.filter(pc.is_in(rows[name], values))
            return rows

        tables: dict[Location, pa.Table | None] = {}
        with ThreadPoolExecutor(_THREADS) as pool:
            while True:
                # A listing made during a compaction can miss both the old files and the merged one; the next cannot.
                unread = [file for file in dict.fromkeys(self.files() + self.files()) if file not in tables]
                tables |= zip(unread, pool.map(selected, unread), strict=True)
                if all(tables[file] is not None for file in unread):
                    break
        return pa.concat_tables([self.schema.empty_table().select(names), *filter(None, tables.values())])

    def read_file(self, file: Location, columns: Sequence[str]) -> pa.Table | None:
        """None if the file is gone: merged into another, or damaged and set aside."""
        try:
            with suppress(pa.ArrowException, OSError, KeyError), file.open_parquet() as parquet:
                return self._columns(parquet, columns, file)
            # Arrow raises OSError for a bad page and for a lost connection alike. In memory it can only be the first.
            with file.filesystem.open_input_stream(file.path) as stream:
                content = pa.BufferReader(stream.read_buffer())
        except FileNotFoundError:
            return None
        try:
            return self._columns(pq.ParquetFile(content, page_checksum_verification=True), columns, file)
        except (pa.ArrowInvalid, OSError, KeyError):
            log.warning("%s is damaged. It is set aside as _*.damaged, and what it held counts as missing.", file)
            with suppress(OSError):
                file.filesystem.move(file.path, (self.folder / f"_{file.name}.damaged").path)
            return None

    def compact(self, distinct: Callable[[pa.Table], pa.Table], most_small_files: int = MOST_SMALL_FILES) -> None:
        """Merge the small files, if there are more than that many, keeping the rows that `distinct` gives.

        A file goes only after a merged one holds its rows, so a crash or a second compaction loses nothing.
        """
        small = [file for file, size in self.folder.sizes(".parquet").items() if size < _SMALL_FILE_BYTES]
        if len(small) <= most_small_files:
            return
        merging: dict[Location, pa.Table] = {}
        size = 0
        with ThreadPoolExecutor(_THREADS) as pool:  # a bucket answers each request slowly
            for start in range(0, len(small), _THREADS):
                files = small[start : start + _THREADS]
                tables = pool.map(partial(self.read_file, columns=self.schema.names), files)
                found = {file: rows for file, rows in zip(files, tables, strict=True) if rows is not None}
                merging |= found
                size += sum(rows.nbytes for rows in found.values())
                if merging and (size > _MERGED_BYTES_IN_MEMORY or files[-1] == small[-1]):
                    self.append(distinct(pa.concat_tables(merging.values()).combine_chunks()))
                    list(pool.map(_delete, merging))
                    merging, size = {}, 0

    def _columns(self, parquet: pq.ParquetFile, columns: Sequence[str], file: Location) -> pa.Table:
        check_format(file, self.kind, int((parquet.metadata.metadata or {})[VERSION_KEY]), self.version)
        present = set(parquet.schema_arrow.names)
        rows = parquet.read([name for name in columns if name in present], use_threads=False)
        # A column that an older file lacks is null there.
        blank = partial(pa.nulls, parquet.metadata.num_rows)
        return pa.table(
            {name: rows[name] if name in present else blank(self.schema.field(name).type) for name in columns}
        )


def _is_outage(error: BaseException) -> bool:
    is_refusal = isinstance(error, PermissionError | FileNotFoundError) or _REFUSAL.search(str(error))
    return isinstance(error, OSError) and not is_refusal


def _delete(file: Location) -> None:
    with suppress(FileNotFoundError):  # another compaction was quicker
        file.filesystem.delete_file(file.path)
