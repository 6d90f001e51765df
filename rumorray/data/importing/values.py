"""Ids, labels and numbers as people and spreadsheets spell them. Each function takes and gives a whole column."""

import time
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import Decimal
from rumorray.data.arrays import Mask
from rumorray.data.importing.cells import mask_of, matching, without
from rumorray.data.readers.tweets import SNOWFLAKE_EPOCH
from rumorray.data.schema import STRING, FeatureType
from rumorray.wording import printable

FLOAT_ID = r"^(?:\d(?:\.\d+)?[eE]\+\d{2}|\d\.\d+[eE]\d{2}|\d{16,}\.0+)$"

_NO_VALUE = pa.array(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "null", "NULL", r"\N"], STRING)

# What a spreadsheet would run or, being empty, lose. Apostrophes before it are escaped too, so that reading is exact.
_FORMULA = r"'*(?:[=+\-@\t\r]|$)"

_EXACT_DIGITS, _DIGITS_OF_LONG_ID = 15, 18

_DAY = 86_400_000  # milliseconds
_LEAST_PLAIN_TWEET_ID = 1.5e17  # from the end of 2011. Weibo's and Mastodon's ids lie below it

_NUMERAL = r"^[-+\x{2212}]?[.,]?\d[\d.,'\x{2019}\pZ]*([eE][-+]?\d+)?$"
_EXPONENT = r"(?:[eE][-+]?\d+)?$"
_NUMBER: dict[Decimal, str] = {
    "point": r"^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)" + _EXPONENT,
    "comma": r"^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)" + _EXPONENT,
}


class AmbiguousError(ValueError):
    """A value has two readings, and nothing in its column tells which is meant."""

    def __init__(self, place: int, reason: str) -> None:
        super().__init__(reason)
        self.place = place


def escape_formulas(texts: pa.Array) -> pa.Array:
    risky = matching(texts, f"^{_FORMULA}") & ~matching(texts, r"^-\d{1,15}$")
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unescape_formulas(texts: pa.Array) -> pa.Array:
    unescaped = pc.if_else(matching(texts, f"^'{_FORMULA}"), pc.utf8_replace_slice(texts, 0, 1, ""), texts)
    return without(unescaped, mask_of(pc.equal(texts, "")))


def trimmed(values: pa.Array) -> pa.Array:
    """Without blanks at either end, and null if nothing is left."""
    values = pc.utf8_trim_whitespace(values)
    return without(values, mask_of(pc.equal(values, "")))


def present(values: pa.Array, *placeholders: str) -> pa.Array:
    """Trimmed, and null where a cell only says that it has no value."""
    values = pc.utf8_trim_whitespace(values)
    return without(values, mask_of(pc.is_in(values, pa.concat_arrays([_NO_VALUE, pa.array(placeholders, STRING)]))))


def whole(values: pa.Array) -> pa.Array:
    """`12` for `12.0`, as pandas writes a column of whole numbers that has a gap."""
    return _rewritten(values, ".0", r"^(-?\d{1,15})\.0+$", r"\1")


def replaced(values: pa.Array, places: Mask, others: list[str]) -> pa.Array:
    return pc.replace_with_mask(values, places, pa.array(others, STRING)) if others else values


def texts(values: pa.Array) -> pa.Array:
    return composed(trimmed(_rewritten(values, "\r", r"\r\n?", "\n")))


def wording_of(posts: pa.Table) -> pa.Array:
    """What tells posts apart: each one's text, or else its bag of words, or else its id."""
    return pc.coalesce(posts["text"], posts["bag"], posts["id"]).combine_chunks()


def composed(texts: pa.Array) -> pa.Array:
    """With each accent and its letter as one character, as all but macOS store them."""
    apart = ~mask_of(pc.string_is_ascii(texts))
    apart[apart] = matching(texts.filter(apart), r"[\x{300}-\x{36f}\x{1160}-\x{11ff}\x{3099}\x{309a}]")
    return replaced(texts, apart, [unicodedata.normalize("NFC", text) for text in texts.filter(apart).to_pylist()])


def labels(values: pa.Array) -> pa.Array:
    """One spelling for each label: lower case, with single blanks and no full stop."""
    encoded = present(values).dictionary_encode()
    words = (
        printable(unicodedata.normalize("NFKC", label)).lower().split() for label in encoded.dictionary.to_pylist()
    )
    folded = pa.array([" ".join(label).rstrip(". ") for label in words], STRING)
    return present(whole(folded)).take(encoded.indices)


def respelt(names: pa.Array, usual: pa.Array) -> pa.Array:
    """Each name as `usual` first has it, whatever its case. Any other is in lower case."""
    lower = pc.utf8_lower(names)
    return pc.coalesce(usual.take(pc.index_in(lower, pc.utf8_lower(usual))), lower)


def choices(values: pa.Array, spellings: dict[str, str]) -> pa.Array:
    meanings = {other: name for name, others in spellings.items() for other in (name, *others.split())}
    keys = pc.replace_substring_regex(labels(values), "[ -]", "_")
    return pa.array(meanings.values(), STRING).take(pc.index_in(keys, pa.array(meanings.keys(), STRING)))


def feature_type(values: pa.Array) -> FeatureType | None:
    """By the majority, so that a slip among numbers is reported, and does not turn them into categories."""
    filled = present(values, "None", "-").drop_null()
    return ("number" if matching(filled, _NUMERAL).mean() > 0.5 else "category") if len(filled) else None


def categories(values: pa.Array) -> pa.Array:
    """True and false become 1 and 0, as in the built-in datasets."""
    values = whole(composed(trimmed(values)))
    truth = pc.index_in(pc.utf8_lower(values), pa.array(["false", "true"], STRING))
    return pc.coalesce(truth.cast(STRING), values)


def tweet_ids(ids: pa.Array, times: pa.Array) -> pa.Array:
    """Those that are X's. Such an id holds its time, which is past; a small one counts if its post has that time."""
    numbers = without(ids, ~matching(ids, r"^[1-9]\d{14,18}$")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    held, given = numbers / 2**22 + SNOWFLAKE_EPOCH, times.cast(pa.int64()).to_numpy(zero_copy_only=False)
    is_plain = (numbers >= _LEAST_PLAIN_TWEET_ID) & (held < time.time() * 1000 + _DAY)
    return without(ids, ~(is_plain | (np.abs(held - given) < _DAY)))


def without_reddit_prefix(parents: pa.Array, ids: pa.Array) -> pa.Array:
    """Reddit names a parent `t1_ID` or `t3_ID`, and a post itself seldom so."""
    bare = _rewritten(parents, "_", r"^t[13]_([0-9a-z]{4,})$", r"\1")
    return parents if bare is parents else pc.if_else(matching(ids, "^t[13]_"), parents, bare)


def are_rounded(ids: pa.Array) -> Mask:
    """Which ids have been through a spreadsheet's or a float's 15 digits."""
    digits = mask_of(pc.ascii_is_decimal(ids))
    rounded = matching(without(ids, digits), FLOAT_ID.replace(r"\.", "[.,]"))
    # One long id in thousands ends in zeros by chance, but not all of a column.
    long = digits & mask_of(pc.greater_equal(pc.binary_length(ids), _DIGITS_OF_LONG_ID))
    tails = pc.utf8_rtrim(pc.utf8_slice_codeunits(ids.filter(long), _EXACT_DIGITS), "0")
    if mask_of(pc.equal(tails, "")).all() and len(ids.filter(long).unique()) > 1:
        rounded = rounded | long
    return rounded


def numbers(values: pa.Array, decimal: Decimal | None) -> tuple[pa.Array, Decimal | None]:
    """Floats, null where a value is not a number, and the decimal mark if it is known by now."""
    bare = pc.replace_substring_regex(values, r"(\d)[\pZ'\x{2019}](\d{3})", r"\1\2")
    bare = pc.replace_substring_regex(bare, r"(\d)[\pZ'\x{2019}](\d{3})", r"\1\2")  # matches do not overlap
    bare = pc.replace_substring(bare, "\u2212", "-")
    fits = {mark: matching(bare, pattern) for mark, pattern in _NUMBER.items()}
    if decimal is None:
        only_point, only_comma = (fits["point"] & ~fits["comma"]).sum(), (fits["comma"] & ~fits["point"]).sum()
        if only_point or only_comma:
            decimal = "point" if only_point >= only_comma else "comma"
        elif (doubtful := fits["point"] & matching(bare, ",")).any():
            raise AmbiguousError(
                int(doubtful.argmax()), "may have a decimal comma or thousands; pass --decimal point or comma"
            )
    plain = without(bare, ~fits[decimal or "point"])
    if decimal == "comma":
        plain = pc.replace_substring(pc.replace_substring(plain, ".", ""), ",", ".")
    floats = pc.replace_substring_regex(plain, r"^\+|,", "").cast(pa.float64())
    return without(floats, ~np.isfinite(floats.to_numpy(zero_copy_only=False))), decimal


def _rewritten(values: pa.Array, hint: str, pattern: str, replacement: str) -> pa.Array:
    """Looking for the hint among the column's bytes is far quicker than replacing nothing."""
    is_due = hint.encode() in bytes(values.buffers()[2] or b"")
    return pc.replace_substring_regex(values, pattern, replacement) if is_due else values
