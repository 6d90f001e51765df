"""The results that nightly runs of a job are held to. Accepting new ones adds a file, and the newest counts."""

from dataclasses import dataclass
from urllib.parse import quote

import pyarrow as pa

from rumorray.append_only import AppendOnly
from rumorray.errors import UserError
from rumorray.storage import Location
from rumorray.store.schema import FORMAT_VERSION, RESULTS, WITHOUT_LISTS, with_defaults


@dataclass(frozen=True)
class Baselines:
    home: Location
    job: str

    @property
    def table(self) -> AppendOnly:
        return AppendOnly(self.home / "baselines" / quote(self.job, safe=""), RESULTS, "store", FORMAT_VERSION)

    def accept(self, rows: pa.Table) -> None:
        self.table.append(rows.select(WITHOUT_LISTS))

    def current(self) -> pa.Table | None:
        files = self.table.files()
        if not files:
            return None
        if (rows := self.table.read_file(files[-1], WITHOUT_LISTS)) is None:
            raise UserError(f"The baseline {files[-1]} is damaged. Accept a new one with `rumorray nightly --accept`.")
        return with_defaults(rows)
