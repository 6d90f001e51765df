"""Files in a folder, a zip or a tar archive, read in memory so that nothing is unpacked to disk."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath

import pyarrow as pa

from rumorray.errors import UserError

MOST_UNPACKED_BYTES = 4 * 2**30
MOST_MEMBER_BYTES = 2**29  # which is read whole
_FEW_LINES = 1_000_000
_ENCRYPTED = 1

Member = tuple[PurePosixPath, int, Callable[[], bytes]]


def read_members(path: Path, wanted: Callable[[PurePosixPath], bool]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The name and content of each wanted file, without those that a Mac adds."""
    unpacked = 0
    with _whole(path):
        for name, size, read in _members(path):
            if wanted(name) and not _is_junk(name):
                _check_unpacked(path, unpacked := unpacked + size)  # a folder has had no check yet
                if size > MOST_MEMBER_BYTES:
                    raise UserError(f"{name} in {path} is over the limit of {MOST_MEMBER_BYTES >> 20} MiB a file.")
                yield name, read()


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with _whole(path), zipfile.ZipFile(path) as zipped:
        _check_unpacked(path, sum(entry.file_size for entry in zipped.infolist()))
        if any(entry.flag_bits & _ENCRYPTED for entry in zipped.infolist()):
            raise UserError(f"{path} has a password. Unpack it, and give its folder.")
        yield zipped


def check_compressed(path: Path) -> None:
    """For a table that will be held whole. A stream does not state its size, so it is unpacked and counted."""
    with suppress(OSError), pa.input_stream(path) as stream:  # its reader says what is wrong with it
        unpacked, lines, most_lines = 0, 0, max(path.stat().st_size, _FEW_LINES)
        while isinstance(stream, pa.CompressedInputStream) and (content := stream.read(2**20)):
            _check_unpacked(path, unpacked := unpacked + len(content))
            # No real post packs into less than a byte, and each takes some hundreds of them in memory.
            if (lines := lines + max(content.count(b"\n"), content.count(b"\r"))) > most_lines:
                raise UserError(
                    f"{path} unpacks to more than the limit of {most_lines:,} lines for a file of its size."
                )


def member_names(path: Path) -> list[PurePosixPath]:
    with _whole(path):
        return [name for name, _, _ in _members(path) if not _is_junk(name)]


def as_text(content: bytes, name: object, encoding: str = "utf-8") -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise UserError(
            f"{name} is not {encoding.upper()} text. Save it as UTF-8, or for a table pass --encoding."
        ) from error


def numbered_lines(content: bytes, name: object, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Only line feeds and returns end one: posts hold Unicode's other breaks."""
    lines = re.split(r"\r\n?|\n", as_text(content, name, encoding))
    return ((number, line) for number, line in enumerate(lines, start=1) if line.strip())


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path} is not a whole zip or tar archive. Download or copy it again.") from error
    except NotImplementedError as error:
        raise UserError(f"{path} cannot be unpacked here: {error}. Unpack it, and give its folder.") from error


def _check_unpacked(path: Path, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise UserError(f"{path} unpacks to more than the limit of {MOST_UNPACKED_BYTES >> 30} GiB.")


def _is_junk(name: PurePosixPath) -> bool:
    return name.name.startswith(".") or "__MACOSX" in name.parts


def _members(path: Path) -> Iterator[Member]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if file.is_file():
                yield PurePosixPath(file.relative_to(path.parent).as_posix()), file.stat().st_size, file.read_bytes
    elif zipfile.is_zipfile(path):
        with opened_zip(path) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield PurePosixPath(entry.filename), entry.file_size, partial(zipped.read, entry)
    else:
        with tarfile.open(path) as tarred:
            for member in tarred:
                _check_unpacked(path, member.offset_data + member.size)  # before the next is sought
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield PurePosixPath(member.name), member.size, content.read
