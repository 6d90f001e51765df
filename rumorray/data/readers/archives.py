"""Files in a folder, a zip or a tar archive, read in memory so that nothing is unpacked to disk."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from rumorray.errors import UserError

MOST_UNPACKED_BYTES = 4 * 2**30

Member = tuple[PurePosixPath, int, Callable[[], bytes]]


def read_members(path: Path, wanted: Callable[[PurePosixPath], bool]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The name and content of each wanted file, without those that a Mac adds."""
    unpacked = 0
    with _whole(path):
        for name, size, read in _members(path):
            if _is_junk(name) or not wanted(name):
                continue
            unpacked += size
            if unpacked > MOST_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to more than the limit of {MOST_UNPACKED_BYTES >> 30} GiB.")
            yield name, read()


def member_names(path: Path) -> list[PurePosixPath]:
    with _whole(path):
        return [name for name, _, _ in _members(path) if not _is_junk(name)]


def as_text(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error


def numbered_lines(content: bytes, name: object) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Only line feeds and returns end one: posts hold Unicode's other breaks."""
    for number, line in enumerate(content.splitlines(), start=1):
        if (text := as_text(line, name)).strip():
            yield number, text


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path} is not a whole zip or tar archive. Download or copy it again.") from error


def _is_junk(name: PurePosixPath) -> bool:
    return name.name.startswith(".") or "__MACOSX" in name.parts


def _members(path: Path) -> Iterator[Member]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if file.is_file():
                yield (
                    PurePosixPath(file.relative_to(path.parent).as_posix()),
                    file.stat().st_size,
                    file.read_bytes,
                )
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield PurePosixPath(entry.filename), entry.file_size, partial(zipped.read, entry)
    else:
        with tarfile.open(path) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield PurePosixPath(member.name), member.size, content.read
