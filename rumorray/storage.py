"""Files in RUMORRAY_HOME, which is a folder or any URI that pyarrow opens."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from rumorray.errors import UserError

VERSION_KEY = b"rumorray.format"  # in a Parquet footer


@dataclass(frozen=True)
class Location:
    """A file or folder below a root. It holds no connection, so it can be sent to a worker."""

    root: str
    parts: tuple[str, ...] = ()

    def __truediv__(self, name: str) -> "Location":
        return Location(self.root, (*self.parts, name))

    def __str__(self) -> str:
        return "/".join((self.root.rstrip("/"), *self.parts))

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def filesystem(self) -> pa.fs.FileSystem:
        return _connect(self.root)[0]

    @property
    def path(self) -> str:
        """The path within `filesystem`."""
        return "/".join((_connect(self.root)[1].rstrip("/"), *self.parts))

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, pa.fs.LocalFileSystem)

    def exists(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type != pa.fs.FileType.NotFound)

    def files(self, suffix: str) -> list["Location"]:
        return list(self.sizes(suffix))

    def sizes(self, suffix: str) -> dict["Location", int]:
        """The files of this folder with that suffix, by name. Hidden ones are half-written or not ours."""
        listing = self.filesystem.get_file_info(pa.fs.FileSelector(self.path, allow_not_found=True))
        found = sorted((entry.base_name, entry.size) for entry in listing if entry.is_file)
        return {self / name: size for name, size in found if name.endswith(suffix) and not name.startswith(".")}

    def open_parquet(self) -> pq.ParquetFile:
        return pq.ParquetFile(self.path, filesystem=self.filesystem, page_checksum_verification=True)

    def write_parquet(self, table: pa.Table) -> None:
        """Write the file whole or not at all."""
        content = pa.BufferOutputStream()
        pq.write_table(table, content, compression="zstd", write_page_checksum=True)
        if self.is_local:
            with replacing(Path(self.path)) as draft:
                draft.write_bytes(content.getvalue())
        else:
            # An object store shows an upload only once it is complete.
            with self.filesystem.open_output_stream(self.path) as upload:
                upload.write(content.getvalue())


def home() -> Location:
    """Where datasets, caches and results are kept."""
    root = os.environ.get("RUMORRAY_HOME") or platformdirs.user_data_dir("rumorray")
    return Location(root if "://" in root else str(Path(root).expanduser().resolve()))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    with writing_to(path):
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "It is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name what the user asked for in an error, and not a draft of it."""
    try:
        yield
    except OSError as error:
        reason = "A folder on the way is a file" if isinstance(error, FileExistsError) else error.strerror
        raise type(error)(f"Cannot write {path}. {reason}.") from error


@cache
def _connect(root: str) -> tuple[pa.fs.FileSystem, str]:
    try:
        filesystem, path = pa.fs.FileSystem.from_uri(root)
    except pa.ArrowInvalid as error:
        raise UserError(f"RUMORRAY_HOME is neither a folder nor a URI that pyarrow opens: {error}") from error
    return filesystem, path
