"""The language of each thread's source post."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.corpus import Corpus
from rumorray.data.schema import STRING

UNKNOWN = "und"  # ISO 639's code, which X uses too

_NOT_WORDS = r"(?i)https?://\S+|\bwww\.\S+|[@#]\S+|\bRT\b|\bURL\b|&\w+;"
_LEAST_LETTERS = 12  # with fewer, detection is a guess
_MOST_CHARACTERS = 400


def languages_of(corpus: Corpus) -> pa.Array:
    """A code such as `en` for each thread: its source's `lang` without a region, or else the detected one."""
    given = pc.utf8_lower(pc.utf8_trim_whitespace(corpus.source_column("lang"))).fill_null("")
    codes = pc.replace_substring_regex(given, "[-_].*", "")
    missing = np.flatnonzero(pc.equal(codes, ""))
    found = detect(corpus.column("text").take(corpus.starts[missing]))
    return pc.replace_with_mask(codes, pc.equal(codes, ""), found)


def detect(texts: pa.Array) -> pa.Array:
    """`UNKNOWN` for a text with hardly a word."""
    import py3langid

    words = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(texts.fill_null(""), 0, _MOST_CHARACTERS), _NOT_WORDS, ""
    )
    enough = pc.greater_equal(pc.count_substring_regex(words, r"\pL"), _LEAST_LETTERS)
    pairs = zip(words.to_pylist(), enough.to_pylist(), strict=True)
    return pa.array([py3langid.classify(text)[0] if is_enough else UNKNOWN for text, is_enough in pairs], STRING)
