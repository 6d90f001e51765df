"""JSON and JSON Lines: a user's own objects, or tweets as the X API gives them."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rumorray.data.importing.cells import NOT_UTF8, Cells, Reject, blocks, strings_of
from rumorray.data.importing.delimited import is_undecoded
from rumorray.data.importing.layout import name_key
from rumorray.data.importing.x_api import unpack
from rumorray.errors import UserError

MOST_DOCUMENT_CHARACTERS = 2**29
_MOST_KEYS = 1_000

Entry = tuple[int, dict[str, Any]] | Reject


def read_objects(path: Path, lines: Iterator[str], *, one_a_line: bool) -> Iterator[Cells]:
    for block in blocks(_lines(lines) if one_a_line else _document(path, lines)):
        rejects = [entry for entry in block if isinstance(entry, Reject)]
        entries = [entry for entry in block if not isinstance(entry, Reject)]
        objects = [each for _, each in entries]
        spellings: dict[str, list[str]] = {}
        for key in dict.fromkeys(chain.from_iterable(objects)):
            spellings.setdefault(name_key(key), []).append(key)
        if len(spellings) > _MOST_KEYS:
            raise UserError(f"{path} has more than the limit of {_MOST_KEYS:,} keys. Give an object for each post.")
        header, columns = [], []
        for keys in spellings.values():
            # Objects may spell a key differently. One that has two spellings has two columns.
            apart = len(keys) > 1 and any(len(each.keys() & keys) > 1 for each in objects)
            for together in [[key] for key in keys] if apart else [keys]:
                header.append(together[0])
                columns.append(strings_of(_values(objects, together)))
        yield Cells(header, columns, np.array([row for row, _ in entries], dtype=np.int64), rejects)


def _values(objects: list[dict[str, Any]], keys: list[str]) -> list[Any]:
    values = [each.get(keys[0]) for each in objects]
    for key in keys[1:]:
        values = [each.get(key, value) for each, value in zip(objects, values, strict=True)]
    return values


def _lines(lines: Iterator[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines, start=1):
        if is_undecoded(line):
            yield Reject(number, NOT_UTF8, line)
        elif content := line.strip().removeprefix("\ufeff"):
            try:
                for each in unpack(json.loads(content)):
                    yield _entry(number, each)
            except (ValueError, RecursionError):
                yield Reject(number, "is not a whole JSON object", line)


def _document(path: Path, lines: Iterator[str]) -> Iterator[Entry]:
    """A file of one value or of several, each over any number of lines. Its posts are numbered from 1."""
    pieces, size = [], 0
    for line in lines:
        pieces.append(line)
        if (size := size + len(line)) > MOST_DOCUMENT_CHARACTERS:
            raise UserError(f"{path} is over the limit of {MOST_DOCUMENT_CHARACTERS >> 20} MiB. Use JSON Lines.")
    text, position, posts = "".join(pieces).rstrip(), 0, []
    if is_undecoded(text):
        raise UserError(f"{path} {NOT_UTF8}.")
    decoder = json.JSONDecoder()
    try:
        while position < len(text):
            while text[position].isspace():
                position += 1
            value, position = decoder.raw_decode(text, position)
            posts += unpack(value)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}.") from error
    return (_entry(number, post) for number, post in enumerate(posts, start=1))


def _entry(number: int, value: Any) -> Entry:
    return (number, value) if isinstance(value, dict) else Reject(number, "is not a JSON object", repr(value))
