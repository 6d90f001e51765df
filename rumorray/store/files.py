"""One file of the store: writing it, and reading it unless it is damaged."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from rumorray.errors import UserError
from rumorray.storage import Location
from rumorray.store.schema import FORMAT_VERSION, VERSION_KEY

log = logging.getLogger(__name__)

OUTAGE_SECONDS = 600


def stamp() -> str:
    """A unique name that sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}"


def write_file(folder: Location, rows: pa.Table) -> None:
    """Results are dear, so they wait for a bucket that is away."""
    patiently = Retrying(
        retry=retry_if_exception_type(OSError),
        stop=stop_after_delay(0 if folder.is_local else OUTAGE_SECONDS),
        wait=wait_exponential(max=15),
        before_sleep=lambda state: log.warning("%s cannot be reached. Trying again.", folder),
        reraise=True,
    )
    versioned = rows.replace_schema_metadata({VERSION_KEY: str(FORMAT_VERSION)})
    patiently((folder / f"{stamp()}.parquet").write_parquet, versioned)


def read_file(file: Location, columns: Sequence[str]) -> pa.Table | None:
    """None if the file is gone: merged into another, or damaged and set aside."""
    try:
        with suppress(pa.ArrowException, OSError, KeyError), file.open_parquet() as parquet:
            return _columns(parquet, columns, file)
        # Arrow raises OSError for a bad page and for a lost connection alike. In memory it can only be the first.
        with file.filesystem.open_input_stream(file.path) as stream:
            content = stream.read_buffer()
    except FileNotFoundError:
        return None
    try:
        return _columns(pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True), columns, file)
    except (pa.ArrowInvalid, OSError, KeyError):
        log.warning("%s is damaged. It is set aside as _*.damaged, and its results will be computed again.", file)
        with suppress(OSError):
            file.filesystem.move(file.path, f"{file.path.removesuffix(file.name)}_{file.name}.damaged")
        return None


def _columns(parquet: pq.ParquetFile, columns: Sequence[str], file: Location) -> pa.Table:
    version = int((parquet.metadata.metadata or {})[VERSION_KEY])
    if version > FORMAT_VERSION:
        raise UserError(f"{file} has store format {version}; this rumorray reads {FORMAT_VERSION}. Upgrade it.")
    return parquet.read(columns, use_threads=False).select(columns).replace_schema_metadata()
