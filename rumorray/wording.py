"""Phrases that messages share."""

from collections.abc import Sequence

_EXAMPLES = 5


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def some(examples: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(examples) - _EXAMPLES
    return ", ".join(examples[:_EXAMPLES]) + (f" and {rest:,} more" if rest > 0 else "")
