"""A text file, which may be compressed, in pieces of bounded size."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from rumorray.errors import UserError

MOST_LINE_CHARACTERS = 2**24
CHUNK_CHARACTERS = 2**20


def read_chunks(path: Path, encoding: str) -> Iterator[str]:
    line = 1
    try:
        # Bytes that do not decode stay as surrogates, which then fail to encode at a known place.
        with io.TextIOWrapper(pa.input_stream(path), encoding, "surrogateescape", newline="") as file:
            while chunk := file.read(CHUNK_CHARACTERS):
                chunk.encode()
                yield chunk.removeprefix("\ufeff") if line == 1 else chunk
                line += chunk.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeEncodeError):
            line += error.object.count("\n", 0, error.start)
        raise not_text(f"{path}, line {line}", encoding) from error


def not_text(subject: object, encoding: str) -> UserError:
    return UserError(
        f"{subject} is not {encoding.upper()} text. Save the file as UTF-8, or name its encoding: "
        "--encoding cp1252 for Excel's CSV in Western languages, utf-16 for PowerShell's, or another such as gbk."
    )


def lines_of(chunks: Iterable[str], path: Path) -> Iterator[str]:
    """With their line ends."""
    rest, count = "", 0
    for chunk in filter(None, chunks):
        *lines, rest = map(bytes.decode, (rest + chunk).encode().splitlines(keepends=True))  # not at Unicode's breaks
        yield from lines
        count += len(lines)
        if len(rest) > MOST_LINE_CHARACTERS:
            raise UserError(f"{path}, line {count + 1} is over the limit of {MOST_LINE_CHARACTERS:,} characters.")
    if rest:
        yield rest
