"""The cleaning that Asatya applied to tweets at CheckThat! 2022."""

import re

_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}  # X writes these, and the released files keep them
_ESCAPE = re.compile("|".join(_ESCAPES))
_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S+", re.IGNORECASE)
_TAGS = re.compile(r"(?<!\w)(?:[#@]\w+)+")
# Digits that follow a letter, as in H1N1, belong to a name. A unit after a figure, as in 5mg, is kept.
_FIGURE = re.compile(r"(?<!\w)\d+(?:[.,]\d+)*(\w*)")


def clean_claim(text: str) -> str:
    """Drop links, hashtags and mentions, and put "number" for each figure."""
    text = _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], text)
    text = _TAGS.sub("", _LINK.sub("", text))
    return " ".join(_FIGURE.sub(lambda figure: f"number {figure[1]}".rstrip(), text).split())
