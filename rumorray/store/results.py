"""The results store. Files never change and need no locks, since a result written twice is read once."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import group_codes
from rumorray.storage import Location
from rumorray.store.files import read_file, write_file
from rumorray.store.schema import RESULTS, WITHOUT_LISTS

Row = Mapping[str, Any]

_IDENTITY = ("result_key", "run_id", "status", "finished")
_MOST_SMALL_FILES = 32
_SMALL_FILE_BYTES = 8 * 2**20
_MERGED_BYTES_IN_MEMORY = 128 * 2**20


@dataclass(frozen=True)
class Store:
    home: Location
    only_run: str | None = None  # to read, as if no other run had written

    @property
    def folder(self) -> Location:
        return self.home / "results"

    def append(self, rows: Sequence[Row]) -> None:
        if rows:
            write_file(self.folder, pa.Table.from_pylist(rows, schema=RESULTS))

    def read(
        self, columns: Sequence[str] = WITHOUT_LISTS, *, every_run: bool = False, **among: Collection[Any]
    ) -> pa.Table:
        """Each result once, newest first: its latest success, or else its latest failure.

        With `every_run`, once for each run that computed it. Keywords select rows, as in `read(score_key=keys)`.
        """
        if self.only_run:
            among = {"run_id": [self.only_run], **among}
        wanted = {name: pa.array(list(values), RESULTS.field(name).type) for name, values in among.items()}
        written = self._written(list(dict.fromkeys([*columns, *_IDENTITY, *among])), wanted)
        return written.select(columns).take(_once(written, every_run))

    def compact(self, most_small_files: int = _MOST_SMALL_FILES) -> None:
        """Merge the small files, if there are more than that many.

        A file goes only after a merged one holds its rows, so a crash or a second compaction loses nothing.
        """
        small = [file for file, size in self.folder.sizes(".parquet").items() if size < _SMALL_FILE_BYTES]
        if len(small) <= most_small_files:
            return
        merging: dict[Location, pa.Table] = {}
        size = 0
        for file in small:
            if (rows := read_file(file, RESULTS.names)) is not None:
                merging[file], size = rows, size + rows.nbytes
            if merging and (size > _MERGED_BYTES_IN_MEMORY or file == small[-1]):
                merged = pa.concat_tables(merging.values())
                write_file(self.folder, merged.take(_once(merged, every_run=True)))
                for done in merging:
                    with suppress(FileNotFoundError):
                        done.filesystem.delete_file(done.path)
                merging, size = {}, 0

    def _written(self, columns: list[str], wanted: Mapping[str, pa.Array]) -> pa.Table:
        def selected(file: Location) -> pa.Table | None:
            if (rows := read_file(file, columns)) is None:
                return None
            for name, values in wanted.items():
                rows = rows.filter(pc.is_in(rows[name], values))
            return rows

        tables: dict[Location, pa.Table | None] = {}
        with ThreadPoolExecutor(max_workers=8) as pool:
            while True:
                # A listing made during a compaction can miss both the old files and the merged one; the next cannot.
                listed = dict.fromkeys(self.folder.files(".parquet") + self.folder.files(".parquet"))
                unread = [file for file in listed if file not in tables]
                tables |= zip(unread, pool.map(selected, unread), strict=True)
                if all(tables[file] is not None for file in unread):
                    break
        return pa.concat_tables([RESULTS.empty_table().select(columns), *filter(None, tables.values())])


def _once(rows: pa.Table, every_run: bool) -> pa.Array:
    """Which rows to keep, newest first."""
    keys = group_codes(rows["result_key"].combine_chunks())
    if every_run:
        keys = keys * len(rows) + group_codes(rows["run_id"].fill_null("").combine_chunks())
    age = -rows["finished"].cast(pa.int64()).to_numpy()
    best_first = np.lexsort((age, pc.not_equal(rows["status"], "ok").to_numpy()))
    kept = best_first[np.unique(keys[best_first], return_index=True)[1]]
    return pa.array(kept[np.argsort(age[kept], kind="stable")])
