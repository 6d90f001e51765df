"""Which columns of a user's table mean what."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from rumorray.choices import DateOrder, Decimal, check_choice
from rumorray.data.schema import FEATURE_PREFIX, POSTS, FeatureType
from rumorray.errors import UserError, unknown

# An exported table has this column. One of its cells holds what the rows cannot, such as the order of the labels.
EXPORT_COLUMN = "rumorray_export"
# What `hydrate` and `translate` write has one of these too. A post without text there is one that they could not get.
X_STATUS, TRANSLATED_BY = "x_status", "translated_by"


_IGNORED_IN_NAMES = re.compile(r"[\s_\-\ufeff\u200b]+")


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
    features: Mapping[str, FeatureType] = field(default_factory=dict)
    keep: Sequence[str] = ()  # columns to pass through as text
    needs: Sequence[str] = ("text",)  # our columns that the table must have; they also mark its header row
    sheet: str | None = None
    date_order: DateOrder | None = None  # needed only where no date settles it
    decimal: Decimal | None = None  # likewise

    def __post_init__(self) -> None:
        check_choice("date order", self.date_order, DateOrder)
        check_choice("decimal mark", self.decimal, Decimal)
        for name in self.columns:
            if name not in POSTS.names:
                raise unknown("column", name, POSTS.names)

    @classmethod
    def from_origin(cls, origin: Mapping[str, str], **changes: Any) -> Self:
        """The layout with which a dataset was imported, with some fields changed. A built-in's is the default."""
        return cls(**{name: json.loads(origin[name]) for name in ("columns", "features") if name in origin} | changes)

    def to_origin(self) -> dict[str, str]:
        return {"columns": json.dumps(dict(self.columns)), "features": json.dumps(dict(self.features))}

    def is_header(self, cells: Sequence[str]) -> bool:
        keys = {name_key(cell) for cell in cells}
        return all(keys.intersection(map(name_key, self._candidates(name))) for name in self.needs)

    def find(self, name: str, header: Sequence[str], source: str) -> int | None:
        """Where the header has one of our columns, or `feature.NAME`."""
        for candidate in self._candidates(name):
            if (place := find_column(candidate, header, source)) is not None:
                return place
        return None

    def missing_columns(self, header: Sequence[str], source: str) -> UserError:
        """The error for a header that lacks what is needed."""
        name = next(name for name in self.needs if self.find(name, header, source) is None)
        return UserError(
            f"{source} has no column '{self.columns.get(name) or name}'. It has: {list_columns(header)}. "
            f"Name the right one with --column {name}=NAME."
        )

    def _candidates(self, name: str) -> list[str]:
        if name.startswith(FEATURE_PREFIX):
            return [name, name.removeprefix(FEATURE_PREFIX)]
        if name in self.columns:
            return [self.columns[name], name] if self.columns[name] else []
        return [] if name_key(name) in map(name_key, self.columns.values()) else [name]


def find_column(name: str, header: Sequence[str], source: str) -> int | None:
    places = [place for place, cell in enumerate(header) if name_key(cell) == name_key(name)]
    if len(places) > 1:
        numbers = " and ".join(str(place + 1) for place in places)
        raise UserError(f"{source}: columns {numbers} are each named '{name}'. Rename all but one.")
    return places[0] if places else None


def list_columns(header: Sequence[str]) -> str:
    return ", ".join([repr(cell[:40]) for cell in header if cell.strip()][:20]) or "none"
