"""Times as people and programs spell them. One with no zone is UTC."""

import re
import time
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import DateOrder
from rumorray.data.importing.cells import matching, without
from rumorray.data.importing.values import AmbiguousError
from rumorray.data.schema import TIME

_NUMERIC_DATE = r"^(?P<first>\d{1,2})(?P<mark>[/.-]) ?(?P<second>\d{1,2})[/.-] ?(?P<year>\d{4}|\d{2})\b,?(?P<rest>.*)$"
_TWEET_TIME = r"^[A-Z][a-z]{2} ([A-Z][a-z]{2} \d\d \d\d:\d\d:\d\d) \+0000 (\d{4})$"
_HAS_YEAR_AND_DAY = r"\d{4}\D+\d+\D+\d|^\d{8}(\D|$)|\d\D.*\d{4}|\d[ -][A-Za-z]{3,}[ -]\d\d|[A-Za-z]{3} \d{1,2}, \d\d"
_COMPACT = r"^(19[89]|20\d)\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d([0-5]\d){0,2}$"
_YEAR = 365 * 86_400  # seconds
# Not CST, IST or BST, each of which names several zones.
_ZONES = "PST-08 PDT-07 MST-07 MDT-06 EST-05 CDT-05 EDT-04 CET+01 CEST+02 EET+02 EEST+03 MSK+03 JST+09 KST+09 AEST+10"

# Whole digits, milliseconds in a unit, and the units before 1970: a spreadsheet's days, then Unix times.
_COUNTS = (("5", 86_400_000, 25_569), ("9,10", 1e3, 0), ("12,13", 1, 0), ("15,16", 1e-3, 0), ("18,19", 1e-6, 0))


def times(values: pa.Array, order: DateOrder | None) -> tuple[pa.Array, DateOrder | None]:
    """Times, null where a value is none, and the order of day and month if it is known by now."""
    if (found := _iso(values)) is not None:
        return found, order
    values, order = _year_first(_with_offsets(values), order)
    if (compact := matching(values, _COMPACT)).any():  # as Unix times, these would lie in the 1970s or the 2030s
        dates = pc.replace_substring_regex(pc.utf8_rpad(values, 14, "0"), "(....)" + "(..)" * 5, r"\1-\2-\3 \4:\5:\6")
        values = pc.if_else(compact, dates, values)
    found = _counted(values)
    for read in (_iso, _tweeted, _spelt_out):
        left = without(values, found.is_valid().to_numpy(zero_copy_only=False))
        if left.null_count < len(left) and (more := read(left)) is not None:
            found = pc.coalesce(found, more)
    return found, order


def _iso(values: pa.Array) -> pa.Array | None:
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            values.drop_null()[:1].cast(pa.timestamp("us", zone))  # failing on a whole column is slow
            return values.cast(pa.timestamp("us", zone)).cast(TIME, safe=False)
    return None


def _with_offsets(values: pa.Array) -> pa.Array:
    """In place of zones' names. pandas would read GMT+2 as two hours behind."""
    if matching(values, r"\b(?:[A-Z]{2,3}T|MSK|UTC)\b").any():
        values = pc.replace_substring_regex(values, r"\b(?:GMT|UTC) ?([-+]\d+(?::\d\d)?)(?: \(.*\))?", r"\1")
        values = pc.replace_substring_regex(values, r" ([-+])(\d)(:\d\d)?$", r" \10\2\3")
        for name, offset in re.findall(r"(\w+)([-+]\d+)", _ZONES):
            values = pc.replace_substring_regex(values, rf"\b{name}\b", f"{offset}00")
    return values


def _year_first(values: pa.Array, order: DateOrder | None) -> tuple[pa.Array, DateOrder | None]:
    """Rewrite dates such as 31/1/24 as 2024-01-31."""
    numeric = matching(values, _NUMERIC_DATE)
    if not numeric.any():
        return values, order
    parts = pc.extract_regex(values.filter(numeric), _NUMERIC_DATE)
    first, second, year = (parts.field(name).cast(pa.int64()).to_numpy() for name in ("first", "second", "year"))
    if order is None:
        days_first, months_first = ((first > 12) & (second <= 12)).sum(), ((second > 12) & (first <= 12)).sum()
        if days_first or months_first:
            order = "dmy" if days_first >= months_first else "mdy"
        elif matching(parts.field("mark"), r"\.").all():
            order = "dmy"
        elif (doubtful := (first != second) & (first <= 12)).any():
            place = int(np.flatnonzero(numeric)[doubtful.argmax()])
            raise AmbiguousError(place, "may have its day or its month first; pass --date-order dmy or mdy")
    day, month = (second, first) if order == "mdy" else (first, second)
    year = year + np.select([year < 69, year < 100], [2000, 1900])
    digits = pa.array(year * 10_000 + month * 100 + day).cast(values.type)
    dates = pc.replace_substring_regex(digits, r"(\d\d)(\d\d)$", r"-\1-\2")
    clocks = pc.replace_substring_regex(parts.field("rest"), r"^ (\d):", r" 0\1:")
    rewritten = pc.binary_join_element_wise(dates, clocks, pa.scalar("", values.type))
    return pc.replace_with_mask(values, numeric, rewritten), order


def _counted(values: pa.Array) -> pa.Array:
    found = pa.nulls(len(values), TIME)
    for digits, unit, before_1970 in _COUNTS:
        if (fits := matching(values, rf"^\d{{{digits}}}(\.\d+)?$")).any():
            amounts = pc.subtract(without(values, ~fits).cast(pa.float64()), before_1970)
            found = pc.coalesce(found, pc.round(pc.multiply(amounts, unit)).cast(pa.int64()).cast(TIME))
    seconds = found.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1000
    return without(found, (seconds < _YEAR * 10) | (seconds > time.time() + _YEAR))  # no post is that old or new


def _tweeted(values: pa.Array) -> pa.Array:
    rewritten = pc.replace_substring_regex(without(values, ~matching(values, _TWEET_TIME)), _TWEET_TIME, r"\2 \1")
    return pc.strptime(rewritten, "%Y %b %d %H:%M:%S", "ms", error_is_null=True).cast(TIME)


def _spelt_out(values: pa.Array) -> pa.Array:
    """By the format of the first value, which is quick, and what remains one by one."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    # pandas would fill in a missing year or day from today's date.
    encoded = without(values, ~matching(values, _HAS_YEAR_AND_DAY)).dictionary_encode()
    spellings = pd.Series(encoded.dictionary.to_pylist(), dtype=object)
    found = pd.Series(pd.NaT, index=spellings.index, dtype="datetime64[ms, UTC]")
    with warnings.catch_warnings(action="ignore"):
        guess = (guess_datetime_format(spellings[0]) if len(spellings) else None) or ""
        # A guess from one impossible date, such as 2024-31-01, must not swap day and month in the rest.
        for each in [guess, "mixed"] if guess and not re.search("%d.*%m", guess) else ["mixed"]:
            parsed = pd.to_datetime(spellings[found.isna()], format=each, errors="coerce", utc=True)
            found = found.fillna(parsed.dt.floor("ms").dt.as_unit("ms"))
    return pa.array(found).cast(TIME).take(encoded.indices)
