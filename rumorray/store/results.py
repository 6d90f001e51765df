"""The results store: files are only ever added, and a result written twice is read once."""

import logging
import uuid
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.errors import UserError
from rumorray.storage import Location
from rumorray.store.schema import FORMAT_VERSION, RESULTS, VERSION_KEY, WITHOUT_LISTS

log = logging.getLogger(__name__)

Row = Mapping[str, Any]

_IDENTITY = ("result_key", "status", "finished")


def stamp() -> str:
    """A unique name that sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:12]}"


@dataclass(frozen=True)
class Store:
    home: Location

    @property
    def folder(self) -> Location:
        return self.home / "results"

    def append(self, rows: Sequence[Row]) -> None:
        if rows:
            schema = RESULTS.with_metadata({VERSION_KEY: str(FORMAT_VERSION)})
            (self.folder / f"{stamp()}.parquet").write_parquet(pa.Table.from_pylist(rows, schema=schema))

    def read(self, columns: Sequence[str] = WITHOUT_LISTS, **among: Collection[Any]) -> pa.Table:
        """Each result once, newest first: its latest success, or else its latest failure.

        Keywords select rows, as in `read(score_key=keys)`.
        """
        needed = list(dict.fromkeys([*columns, *_IDENTITY, *among]))
        wanted = {name: pa.array(list(values), RESULTS.field(name).type) for name, values in among.items()}
        with ThreadPoolExecutor(max_workers=8) as pool:
            tables = list(pool.map(lambda file: _read_file(file, needed, wanted), self.folder.files(".parquet")))
        written = pa.concat_tables([RESULTS.empty_table().select(needed), *filter(None, tables)]).combine_chunks()
        best_first = written.sort_by([("status", "descending"), ("finished", "descending")])
        keys = best_first["result_key"]
        once = best_first.filter(positions_in(keys, keys) == np.arange(len(keys)))
        return once.sort_by([("finished", "descending")]).select(columns)


def _read_file(file: Location, columns: list[str], wanted: Mapping[str, pa.Array]) -> pa.Table | None:
    try:
        with file.open_parquet() as parquet:
            version = int((parquet.schema_arrow.metadata or {})[VERSION_KEY])
            if version > FORMAT_VERSION:
                raise UserError(f"{file} has store format {version}; this rumorray reads {FORMAT_VERSION}. Upgrade it.")
            table = parquet.read(columns, use_threads=False).replace_schema_metadata()
    except (pa.ArrowInvalid, KeyError):
        log.warning("%s is damaged, so its results count as missing and will be computed again.", file)
        return None
    for name, values in wanted.items():
        table = table.filter(pc.is_in(table[name], values))
    return table
