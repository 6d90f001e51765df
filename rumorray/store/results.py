"""The results store. Files never change and need no locks, since a result written twice is read once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.append_only import MOST_SMALL_FILES, AppendOnly
from rumorray.data.arrays import group_codes
from rumorray.storage import Location
from rumorray.store.schema import FORMAT_VERSION, RESULTS, WITHOUT_LISTS, with_defaults

Row = Mapping[str, Any]

_IDENTITY = ("result_key", "run_id", "status", "finished", "replaces")


@dataclass(frozen=True)
class Store:
    home: Location
    only_run: str | None = None  # to read, as if no other run had written

    @property
    def table(self) -> AppendOnly:
        return AppendOnly(self.home / "results", RESULTS, "store", FORMAT_VERSION)

    def append(self, rows: Sequence[Row]) -> None:
        if rows:
            self.table.append(pa.Table.from_pylist(rows, schema=RESULTS))

    def read(
        self, columns: Sequence[str] = WITHOUT_LISTS, *, every_run: bool = False, **among: Collection[Any]
    ) -> pa.Table:
        """Each result once, newest first: its latest success, or else its latest failure.

        With `every_run`, once for each run that computed it. Keywords select rows, as in `read(score_key=keys)`.
        A row of format 1 gives way to its copy under today's keys, if that is among the selected.
        """
        if self.only_run:
            among = {"run_id": [self.only_run], **among}
        wanted = {name: pa.array(list(values), RESULTS.field(name).type) for name, values in among.items()}
        written = self.table.read(list(dict.fromkeys([*columns, *_IDENTITY, *among])), wanted)
        if written["replaces"].null_count < len(written):
            written = written.filter(pc.invert(pc.is_in(written["result_key"], written["replaces"].drop_null())))
        return with_defaults(written.select(columns).take(_once(written, every_run)))

    def compact(self, most_small_files: int = MOST_SMALL_FILES) -> None:
        self.table.compact(lambda rows: rows.take(_once(rows, every_run=True)), most_small_files)


def _once(rows: pa.Table, every_run: bool) -> pa.Array:
    """Which rows to keep, newest first."""
    keys = group_codes(rows["result_key"].combine_chunks())
    if every_run:
        keys = keys * len(rows) + group_codes(rows["run_id"].fill_null("").combine_chunks())
    age = -rows["finished"].cast(pa.int64()).to_numpy()
    best_first = np.lexsort((age, pc.not_equal(rows["status"], "ok").to_numpy()))
    kept = best_first[np.unique(keys[best_first], return_index=True)[1]]
    return pa.array(kept[np.argsort(age[kept], kind="stable")])
