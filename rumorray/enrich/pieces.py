"""Cutting a text into pieces that a translator takes whole. Joined again, they are the text."""

import re
from collections.abc import Callable, Iterator

# Each match is a unit with the blanks that follow it: a sentence or line, a word, a character.
_SENTENCE = re.compile(r".*?(?:[.!?…؟।](?=\s)|[。！？\n]|\Z)\s*", re.DOTALL)  # noqa: RUF001
_UNITS = (_SENTENCE, re.compile(r"\S*\s*"), re.compile(r".", re.DOTALL))
_LINK_OR_MENTION = re.compile(r"https?://\S+|@\w+")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE.findall(text) if sentence]


def cut(text: str, size: Callable[[str], int], limit: int) -> list[str]:
    """Few pieces within the limit, which part between sentences if they can, and else between words."""
    pieces: list[list[str]] = []
    room = 0
    for unit in _fitting_units(text, size, limit, 0):
        if (needed := size(unit)) > room or not pieces:
            pieces.append([])
            room = limit
        pieces[-1].append(unit)
        room -= needed
    return ["".join(units) for units in pieces]


def has_words(text: str) -> bool:
    """Links, mentions, figures and emoji are the same in any language."""
    return any(map(str.isalpha, _LINK_OR_MENTION.sub("", text)))


def _fitting_units(text: str, size: Callable[[str], int], limit: int, level: int) -> Iterator[str]:
    if size(text) <= limit or level == len(_UNITS):
        yield text
    else:
        for unit in _UNITS[level].findall(text):
            yield from _fitting_units(unit, size, limit, level + 1)
