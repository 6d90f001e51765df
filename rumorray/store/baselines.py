"""The results that nightly runs of a job are held to. Accepting new ones adds a file, and the newest counts."""

from dataclasses import dataclass
from urllib.parse import quote

import pyarrow as pa

from rumorray.errors import UserError
from rumorray.storage import Location
from rumorray.store.files import read_file, write_file
from rumorray.store.schema import WITHOUT_LISTS


@dataclass(frozen=True)
class Baselines:
    home: Location
    job: str

    @property
    def folder(self) -> Location:
        return self.home / "baselines" / quote(self.job, safe="")

    def accept(self, rows: pa.Table) -> None:
        write_file(self.folder, rows.select(WITHOUT_LISTS))

    def current(self) -> pa.Table | None:
        files = self.folder.files(".parquet")
        if not files:
            return None
        if (rows := read_file(files[-1], WITHOUT_LISTS)) is None:
            raise UserError(f"The baseline {files[-1]} is damaged. Accept a new one with `rumorray nightly --accept`.")
        return rows
