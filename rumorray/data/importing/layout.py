"""Which columns of a user's table mean what."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

from rumorray.choices import DateOrder, Decimal, check_choice
from rumorray.data.schema import FEATURE_PREFIX, POSTS, FeatureType
from rumorray.errors import UserError, unknown

# An exported table has this column. One of its cells holds what the rows cannot, such as the order of the labels.
EXPORT_COLUMN = "rumorray_export"
# What `hydrate` and `translate` write has one of these too. A post without text there is one that they could not get.
ENRICHED = X_STATUS, TRANSLATED_BY = "x_status", "translated_by"
# Marks the copy of a post within its repost. It stands in for the post if no row has that.
EMBEDDED = "rumorray_embedded"
# A queue's workbook has this column, whose cells describe the model's task. Its true labels are in VERDICT alone.
QUEUE_COLUMN, VERDICT, GUESS, REPLIES_SHEET = "rumorray_queue", "verdict", "guess", "replies"

_IGNORED_IN_NAMES = re.compile(r"[\s_\-\ufeff\u200b]+")
_PROBABILITY = re.compile(r"\s*(?:[pP][\s_-]|p[A-Z])")
# The CheckThat! labs' names from 2020 on, which count in a table that has one of the marks.
_LAB_NAMES = {"id": ["sentence_id", "tweet_id"], "text": ["tweet_text"], "label": ["class_label", "check_worthiness"]}
_LAB_MARKS = {"sentenceid", "topicid", "classlabel", "checkworthiness"}


@lru_cache(4096)
def name_key(name: str) -> str:
    """Equal for `parent_id`, ` Parent ID` and `parentId`."""
    return _IGNORED_IN_NAMES.sub("", name).casefold()


@dataclass(frozen=True)
class Layout:
    """How to read a table. A saved model's is `Layout.from_origin(info.origin, keep=..., sheet=...)`."""

    # Our name to the table's, such as {"text": "tweet_text"}. A table without that column may use our name.
    # Mapping a name to "" leaves it unread.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Each NAME becomes `feature.NAME`, from the column `feature.NAME` or `NAME`; it is null if there is neither.
    features: Mapping[str, FeatureType | None] = field(default_factory=dict)
    keep: Sequence[str] = ()  # columns to pass through as text
    keep_if_found: Sequence[str] = ()
    needs: Sequence[str] = ("text",)  # our columns that the table must have; they also mark its header row
    sheet: str | None = None
    date_order: DateOrder | None = None  # needed only where no date settles it
    decimal: Decimal | None = None  # likewise
    header: bool = True  # else the columns are numbered from 1
    encoding: str = "utf-8"
    only_labelled: bool = False  # whether an import leaves out the threads that have no label
    given: Mapping[str, str] = field(default_factory=dict)  # for some of our columns, the value in every row

    def __post_init__(self) -> None:
        check_choice("date order", self.date_order, DateOrder)
        check_choice("decimal mark", self.decimal, Decimal)
        for name in {*self.columns, *self.given} - {*POSTS.names}:
            raise unknown("column", name, POSTS.names)
        try:
            "text".encode(self.encoding)
        except (LookupError, ValueError) as error:
            raise unknown("encoding", self.encoding, ("utf-8", "utf-16", "cp1252", "gbk")) from error

    @classmethod
    def from_origin(cls, origin: Mapping[str, str], **changes: Any) -> Self:
        """The layout with which a dataset was imported, with some fields changed. A built-in's is the default."""
        return cls(**{name: json.loads(origin[name]) for name in ("columns", "features") if name in origin} | changes)

    def to_origin(self) -> dict[str, str]:
        return {"columns": json.dumps(dict(self.columns)), "features": json.dumps(dict(self.features))}

    @cached_property
    def opened(self) -> set[str]:
        """The keys of the columns that are read, and of those that a dotted name reaches into."""
        names = [*POSTS.names, *self.columns.values(), *self.features]
        paths = [name.split(".") for name in names] + [name.split(".")[:-1] for name in self.keep]
        return {name_key(".".join(path[: end + 1])) for path in paths for end in range(len(path))}

    def is_header(self, cells: Sequence[str]) -> bool:
        keys = {name_key(cell) for cell in cells}
        if not all(key.isdecimal() for key in keys if key):  # then a number is a value in a row, and no name
            keys = {key for key in keys if not key.isdecimal()}
        return all(keys.intersection(map(name_key, self._candidates(name, cells))) for name in self.needs)

    def is_post(self, value: Any) -> bool:
        """Whether a JSON value is an object with the needed keys."""
        dotted = [name for name in self.columns.values() if isinstance(value, dict) and name.split(".")[0] in value]
        return isinstance(value, dict) and self.is_header([*value, *dotted])

    def find(self, name: str, header: Sequence[str], source: str) -> int | None:
        """Where the header has one of our columns, or `feature.NAME`."""
        places = (find_column(candidate, header, source) for candidate in self._candidates(name, header))
        return next((place for place in places if place is not None), None)

    def missing_header(self, cells: Sequence[str], source: str) -> UserError:
        """The error for a table whose first row lacks what is needed."""
        if not any(cell.strip() for cell in cells):
            return UserError(f"{source} is empty.")
        name = next((name for name in self.needs if self.find(name, cells, source) is None), self.needs[0])
        advice = f"Name the right one with --column {name}=NAME."
        if self.header and any(cell.strip().isdecimal() or len(cell.split()) > 4 for cell in cells):
            advice = f"The header seems to be missing: pass --no-header, and number columns as in --column {name}=2."
        return UserError(
            f"{source} has no column '{self.columns.get(name) or name}'. It has: {list_columns(cells)}. {advice}"
        )

    def _candidates(self, name: str, header: Sequence[str]) -> list[str]:
        if name.startswith(FEATURE_PREFIX):
            return [name, name.removeprefix(FEATURE_PREFIX)]
        if name in self.columns:
            return [self.columns[name], name] if self.columns[name] else []
        if name == "label" and is_queue(header):
            return [VERDICT]
        usual = [name] if _LAB_MARKS.isdisjoint(map(name_key, header)) else [name, *_LAB_NAMES.get(name, ())]
        taken = {name_key(theirs) for ours, theirs in self.columns.items() if ours != "post_id"}
        return [each for each in usual if name_key(each) not in taken]


def is_queue(header: Sequence[str]) -> bool:
    """Whether it is that of a queue's workbook, even one that has lost its hidden columns."""
    keys = set(map(name_key, header))
    return name_key(QUEUE_COLUMN) in keys or keys >= {"rank", "priority", GUESS, VERDICT}


def is_predicted(header: Sequence[str]) -> bool:
    """Whether it has the probabilities or the ranking of a table that `predict` wrote, however they are respelt."""
    has_ranking = set(map(name_key, header)) >= {"rank", "priority", "label"} and not is_queue(header)
    return has_ranking or sum(bool(_PROBABILITY.match(name)) for name in header) > 1


def find_column(name: str, header: Sequence[str], source: str) -> int | None:
    key = name_key(name)
    places = [place for place, cell in enumerate(header) if name_key(cell) == key]
    if len(places) > 1:
        numbers = " and ".join(str(place + 1) for place in places)
        raise UserError(f"{source}: columns {numbers} are each named '{name}'. Rename all but one.")
    return places[0] if places else None


def numbered_columns(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def list_columns(header: Sequence[str]) -> str:
    return ", ".join([repr(cell[:40]) for cell in header if cell.strip()][:20]) or "none"
