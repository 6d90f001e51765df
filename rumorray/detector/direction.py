"""Which way a post reads."""

import regex

_NOT_ITS_WORDS = regex.compile(r"https?://\S+|[@#]\w+|\bRT\b")
_RIGHT_TO_LEFT, _LEFT_TO_RIGHT = regex.compile(r"[\p{bc=R}\p{bc=AL}]"), regex.compile(r"\p{bc=L}")


def is_right_to_left(text: str) -> bool:
    """By most of its letters. Browsers and spreadsheets go by the first, which in a retweet is Latin."""
    words = _NOT_ITS_WORDS.sub("", text)
    return len(_RIGHT_TO_LEFT.findall(words)) > len(_LEFT_TO_RIGHT.findall(words))
