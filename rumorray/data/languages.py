"""The language of each thread's source post."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, dataset_file
from rumorray.data.schema import SOURCE, STRING
from rumorray.data.splits import TEST_PARTS
from rumorray.storage import Location

UNKNOWN = "und"  # ISO 639's code, which X uses too

_NO_LANGUAGE = {UNKNOWN, "zxx", "qam", "qct", "qht", "qme", "qst"}  # X's codes for posts of only tags, links and so on
_SAMPLE = 2_000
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


def language_shares(dataset: DatasetInfo, home: Location) -> dict[str, float]:
    """Among a sample of the labelled sources outside the published test parts, the commonest first."""
    with dataset_file(home, dataset.name).open_parquet() as parquet:
        posts = parquet.read(["kind", "label", "split", "lang", "text"])
    is_test = pc.field("split").isin(TEST_PARTS)
    sources = posts.filter((pc.field("kind") == SOURCE) & pc.field("label").is_valid() & ~is_test)
    sample = sources.take(np.random.default_rng(0).permutation(len(sources))[:_SAMPLE])
    counts = Counter(each for each in languages_of(Corpus(sample, ())).to_pylist() if each not in _NO_LANGUAGE)
    return {code: count / counts.total() for code, count in counts.most_common()}


def detect(texts: pa.Array) -> pa.Array:
    """`UNKNOWN` for a text with hardly a word."""
    import py3langid

    words = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(texts.fill_null(""), 0, _MOST_CHARACTERS), _NOT_WORDS, ""
    )
    enough = pc.greater_equal(pc.count_substring_regex(words, r"\pL"), _LEAST_LETTERS)
    pairs = zip(words.to_pylist(), enough.to_pylist(), strict=True)
    return pa.array([py3langid.classify(text)[0] if is_enough else UNKNOWN for text, is_enough in pairs], STRING)
