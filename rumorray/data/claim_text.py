"""The cleaning that Asatya applied to tweets at CheckThat! 2022."""

import regex  # unlike `re`, it counts the vowel signs of Indic scripts as part of a word

_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}  # X writes these, and the released files keep them
_ESCAPE = regex.compile("|".join(_ESCAPES))
_LINK = regex.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S+", regex.IGNORECASE)
_TAGS = regex.compile(r"(?<!\w)(?:[#@]\w+)+")
# Digits that follow a letter, as in H1N1, belong to a name. A unit after a figure, as in 5mg, is kept.
_FIGURE = regex.compile(r"(?<!\w)\d+(?:[.,]\d+)*(\w*)")


def clean_claim(text: str) -> str:
    """Drop links, hashtags and mentions, and put "number" for each figure."""
    text = _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], text)
    text = _TAGS.sub("", _LINK.sub("", text))
    return " ".join(_FIGURE.sub(lambda figure: f"number {figure[1]}".rstrip(), text).split())
