"""Files in RUMORRAY_HOME, which is a folder or any URI that pyarrow opens."""

import errno
import os
import shutil
import socket
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from rumorray.errors import UserError

VERSION_KEY = b"rumorray.format"  # in a Parquet footer
SCRATCH_PREFIX = ".rumorray-"
_HELD, _DAY = ".held", 86_400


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
        options = {"compression": "zstd", "write_page_checksum": True}
        if self.is_local:
            with replacing(Path(self.path)) as draft:
                pq.write_table(table, draft, **options)
        else:
            # An object store shows an upload once it is closed, which a failure midway would do too.
            pq.write_table(table, content := pa.BufferOutputStream(), **options)
            with self.filesystem.open_output_stream(self.path) as upload:
                upload.write(content.getvalue())

    def copy_to(self, target: "Location") -> None:
        """Whole or not at all."""
        if self.is_local:
            with replacing(Path(target.path)) as draft:
                shutil.copyfile(self.path, draft)
        else:
            self.filesystem.copy_file(self.path, target.path)


def home() -> Location:
    """Where datasets, caches and results are kept."""
    root = os.environ.get("RUMORRAY_HOME") or platformdirs.user_data_dir("rumorray")
    return Location(root if "://" in root else str(Path(root).expanduser().resolve()))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` only if the block succeeds."""
    with ExitStack() as stack:
        with writing_to(path):
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "It is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = stack.enter_context(scratch_folder(path.parent)) / "draft"
            draft.touch()
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, by default in TMPDIR, for as long as the block lasts. Those of killed runs go first."""
    parent, ours = parent or Path(tempfile.gettempdir()), f"{SCRATCH_PREFIX}{socket.gethostname()}-"
    for held in parent.glob(f"{SCRATCH_PREFIX}*/{_HELD}"):
        with suppress(OSError), held.open("rb+") as file:
            lock(file.fileno(), wait=False)
            # Some shared disks do not show one machine the locks of another.
            if held.parent.name.startswith(ours) or time.time() - held.stat().st_mtime > _DAY:
                shutil.rmtree(held.parent)
    folder = parent / f"{ours}{uuid.uuid4().hex[:12]}"
    try:
        folder.mkdir(mode=0o700)
        with (folder / "lock").open("wb") as file:
            with suppress(OSError):  # without locks it is never marked, so no other run removes it
                lock(file.fileno())
                (folder / "lock").rename(folder / _HELD)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def lock(handle: int, *, shared: bool = False, wait: bool = True) -> None:
    """Until the handle is closed or its process dies. Raises OSError on Windows, and on a disk without locks."""
    if sys.platform == "win32":
        raise OSError(errno.ENOLCK, "Windows has no flock")
    import fcntl

    fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))


def check_writable(path: Path) -> None:
    """Before the work, and without making its folders."""
    with writing_to(path):
        tempfile.TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name what the user asked for in an error, and not a draft of it."""
    try:
        yield
    except OSError as error:
        is_blocked = isinstance(error, FileExistsError | NotADirectoryError)
        reason = "A folder on the way is a file" if is_blocked else error.strerror
        raise type(error)(f"Cannot write {path}. {reason}.") from error


@cache
def _connect(root: str) -> tuple[pa.fs.FileSystem, str]:
    try:
        filesystem, path = pa.fs.FileSystem.from_uri(root)
    except pa.ArrowInvalid as error:
        raise UserError(f"RUMORRAY_HOME is neither a folder nor a URI that pyarrow opens: {error}") from error
    return filesystem, path
