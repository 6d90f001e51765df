"""Phrases that messages share."""

import re
from collections.abc import Sequence

_EXAMPLES = 5


def printable(text: str) -> str:
    """With a blank for each character that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def some(examples: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(examples) - _EXAMPLES
    return ", ".join(examples[:_EXAMPLES]) + (f" and {rest:,} more" if rest > 0 else "")
