"""The memory of earlier queues: a folder with the texts of each, in a file named after its turn, day and feed."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.data.schema import STRING
from rumorray.errors import UserError, check_format
from rumorray.storage import VERSION_KEY, check_writable, replacing

FORMAT_VERSION = 1
_NAME = re.compile(r"(\d+)_[\d-]+_([0-9a-f]{16})\.parquet")


class Seen:
    """A feed that is run again keeps its turn, so that neither its own queue nor a later one changes it."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).expanduser()
        if self._folder.exists() and not self._folder.is_dir():
            raise UserError(f"{self._folder} is a file. Give --seen a folder, in which each queue is then noted.")
        check_writable(self._folder / "queue")

    def before(self, feed: str) -> pa.Array:
        """The texts of the queues before that of the feed with this digest."""
        files, own = self._files(), self._file_of(feed)
        earlier = files[: files.index(own)] if own in files else files
        return pa.chunked_array(map(_read, earlier), STRING).unique()

    def add(self, feed: str, texts: pa.Array) -> None:
        file = self._file_of(feed)
        known = pa.chunked_array([*([_read(file)] if file.exists() else []), texts], STRING).unique()
        if len(known):
            with replacing(file) as draft:
                pq.write_table(pa.table({"text": known}, metadata={VERSION_KEY: str(FORMAT_VERSION)}), draft)

    def _files(self) -> list[Path]:
        return sorted((file for file in self._folder.glob("*") if _NAME.fullmatch(file.name)), key=_turn)

    def _file_of(self, feed: str) -> Path:
        files, ending = self._files(), f"_{feed[:16]}.parquet"
        new = f"{_turn(files[-1])[0] + 1 if files else 1:05}_{datetime.now(UTC):%Y-%m-%d}{ending}"
        return next((file for file in files if file.name.endswith(ending)), self._folder / new)


def _turn(file: Path) -> tuple[int, str]:
    return int(file.name.partition("_")[0]), file.name


def _read(file: Path) -> pa.Array:
    try:
        with pq.ParquetFile(file) as parquet:
            check_format(file, "queue memory", int((parquet.schema_arrow.metadata or {})[VERSION_KEY]), FORMAT_VERSION)
            return parquet.read()["text"].combine_chunks()
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UserError(f"{file} cannot be read. Delete it, and that queue's posts may come back.") from error
