"""JSON and JSON Lines, and the values within values that Parquet and frames may hold too."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Ints
from rumorray.data.importing.cells import Cells, Reject, blocks, strings_of
from rumorray.data.importing.layout import Layout, name_key
from rumorray.data.importing.text import CHUNK_CHARACTERS
from rumorray.data.importing.x_api import Object, unpack
from rumorray.errors import UserError

MOST_VALUE_CHARACTERS = 2**29
_MOST_KEYS = 1_000
_NO_OBJECT = "is not a whole JSON object"
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]]+|window\.[\w.]+ =)*")  # the last starts the files of X's own archive

Column = tuple[str, Sequence[Any] | pa.Array]
Entry = tuple[int, Any, int]  # a row's number, its value, and about how many characters that took


def read_objects(path: Path, entries: Iterable[Entry], layout: Layout) -> Iterator[Cells]:
    for block in blocks(entries, lambda entry: entry[2]):
        objects = [each for _, each, _ in block if isinstance(each, dict)]
        rows = np.array([row for row, each, _ in block if isinstance(each, dict)], dtype=np.int64)
        rejects = [Reject(row, _NO_OBJECT, repr(each)) for row, each, _ in block if not isinstance(each, dict)]
        yield cells_of(_columns(objects, path), rows, layout, rejects)


def cells_of(columns: Iterable[Column], rows: Ints, layout: Layout, rejects: Sequence[Reject] = ()) -> Cells:
    flat = [each for column in columns for each in _flattened(column, layout)]
    return Cells([name for name, _ in flat], [strings_of(values) for _, values in flat], rows, rejects)


def by_line(lines: Iterable[str], layout: Layout) -> Iterator[Entry]:
    for number, line in enumerate(lines, start=1):
        if content := line.strip().removeprefix("\ufeff"):
            try:
                posts = _posts(json.loads(content), layout)
            except (ValueError, RecursionError):
                posts = [content]
            for post in posts:
                yield number, post, len(line) // len(posts)


def by_value(chunks: Iterator[str], path: Path, layout: Layout) -> Iterator[Entry]:
    """Values one after another or in a list, each over any number of lines. Their posts are numbered from 1."""
    text, start, depth, count, decoder = "", 0, 0, 0, json.JSONDecoder()
    while True:
        gap = _BETWEEN_VALUES.match(text, start)
        assert gap
        start, depth = gap.end(), depth + gap[0].count("[") - gap[0].count("]")
        try:
            value, end = decoder.raw_decode(text, start)
            posts = _posts(value, layout)
        except (ValueError, RecursionError) as error:
            # The value may go on. Reading as much again keeps the time linear.
            if (held := len(text) - start) > MOST_VALUE_CHARACTERS:
                raise UserError(f"{path} has a value over the limit of 512 MiB. Use JSON Lines.") from error
            if more := "".join(islice(chunks, held // CHUNK_CHARACTERS + 1)):
                text, start = text[start:] + more, 0
                continue
            if held or depth:
                place = getattr(error, "pos", start)
                reason = f"see {text[place : place + 40]!r}" if text[place:] else "it is cut off"
                raise UserError(f"{path} is not valid JSON after its post {count}: {reason}.") from error
            return
        yield from ((count + place, post, (end - start) // len(posts)) for place, post in enumerate(posts, start=1))
        start, count = end, count + len(posts)


def _posts(value: Any, layout: Layout) -> list[Any]:
    """A value is a post, a list of them, a response of X's, or an object that holds one such list."""
    if isinstance(value, list):
        return [post for item in value for post in _posts(item, layout)]
    if not isinstance(value, dict):
        return [value]
    if not (tweets := unpack(value, layout.opened)) or tweets[0] is not value:
        return tweets
    lists = [each for each in value.values() if type(each) is list and each and type(each[0]) is dict]
    if lists and not layout.is_post(value):
        held = [_posts(each, layout) for each in lists]
        held = [posts for posts in held if len(value) == 1 or any(map(layout.is_post, posts))]
        if len(held) == 1:
            return held[0]
    if layout.needs == ("id", "label") and not layout.is_post(value):  # a key file; RumourEval 2019 nests it
        pairs = value.get("subtaskbenglish", value)
        if type(pairs) is dict and all(name[:1].isdecimal() or pairs is not value for name in pairs):
            return [{"id": post, "label": label} for post, label in pairs.items()]
    return [value]


def _columns(objects: list[Object], subject: object) -> Iterator[Column]:
    """Objects may spell a key differently. If one has two spellings, they are two columns."""
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(objects)):
        spellings.setdefault(name_key(key), []).append(key)
    if len(spellings) > _MOST_KEYS:
        raise UserError(f"{subject} has more than the limit of {_MOST_KEYS:,} keys. Give an object for each post.")
    for keys in spellings.values():
        if len(keys) == 1 or any(len(each.keys() & keys) > 1 for each in objects):
            yield from ((key, [each.get(key) for each in objects]) for key in keys)
        else:
            yield keys[0], [next((each[key] for key in keys if key in each), None) for each in objects]


def _flattened(column: Column, layout: Layout) -> Iterator[Column]:
    """An object in a column that is read is never its text: its keys become the columns `NAME.KEY`."""
    name, values = column
    if name_key(name) in layout.opened and (not isinstance(values, pa.Array) or pa.types.is_nested(values.type)):
        values = values.to_pylist() if isinstance(values, pa.Array) else values
        types = set(map(type, values))
        if list in types and layout.find("text", [name], name) is not None:
            values = [_joined(each) if type(each) is list else each for each in values]
        if dict in types:
            for key, inner in _columns([each if type(each) is dict else {} for each in values], name):
                yield from _flattened((f"{name}.{key}", inner), layout)
            if types <= {dict, type(None)}:
                return
            values = [None if type(each) is dict else each for each in values]
    yield name, values


def _joined(pieces: list[Any]) -> str:
    """Formatted text, as in Telegram's export."""
    if len(pieces) > 1 and dict not in map(type, pieces):
        raise UserError(
            f"A post's text is a list that starts with {str(pieces[0])[:40]!r}. Give one text for each post."
        )
    return "".join(str((piece.get("text") if isinstance(piece, dict) else piece) or "") for piece in pieces)
