"""Which columns of a table are features, and of which type."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product

import pyarrow as pa

from rumorray.data.importing import values
from rumorray.data.importing.cells import Cells, matching
from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.layout import EXPORT_COLUMN, Layout, find_column, list_columns, name_key
from rumorray.data.schema import FEATURE_PREFIX, FeatureType
from rumorray.errors import UserError

_NEVER_FEATURES = ("id", "parent_id", "post_id", "time", "label", "split")
_NUMERAL = r"^[-+\x{2212}]?[.,]?\d[\d.,'\x{2019}\pZ]*([eE][-+]?\d+)?$"


def survey(
    blocks: Iterable[Cells], layout: Layout, asked: Mapping[str, FeatureType | None], source: str
) -> tuple[dict[str, FeatureType], ExportNote | None]:
    """The type of each feature, from the first block that has values for it, and the note if this is an export."""
    rest = iter(blocks)
    first = next(rest)
    note, features = None, dict(asked)
    if not first.header and not first.rejects:
        raise UserError(f"{source} is empty.")
    if find_column(EXPORT_COLUMN, first.header, source) is not None:
        note = _find_note(chain([first], rest), source)
        names = [name.removeprefix(FEATURE_PREFIX) for name in first.header if name.startswith(FEATURE_PREFIX)]
        known = {name_key(name) for name in asked}
        features = {name: note.features.get(name) for name in names if name_key(name) not in known} | features
    _check_columns(first.header, layout, features, source)
    for cells in chain([first], rest):
        for name in [name for name, kind in features.items() if kind is None]:
            if (place := layout.find(FEATURE_PREFIX + name, cells.header, source)) is not None:
                features[name] = _type_of(cells.columns[place])
        if all(features.values()):
            break
    return {name: kind or "number" for name, kind in features.items()}, note


def _check_columns(header: Sequence[str], layout: Layout, features: Iterable[str], source: str) -> None:
    """A new file may lack what a saved layout names, but here the user has just named it."""
    places = {name: find_column(name, header, source) for name in layout.columns.values() if name}
    places |= {name: layout.find(FEATURE_PREFIX + name, header, source) for name in features}
    for name, place in places.items():
        if place is None:
            raise UserError(f"{source} has no column '{name}'. It has: {list_columns(header)}.")
    for name, ours in product(features, _NEVER_FEATURES):
        if places[name] == layout.find(ours, header, source):
            raise UserError(f"The column '{name}' holds the {ours}, which gives labels away. It cannot be a feature.")


def _find_note(blocks: Iterable[Cells], source: str) -> ExportNote:
    """It is in the first row, unless the table has been sorted or filtered."""
    for cells in blocks:
        place = find_column(EXPORT_COLUMN, cells.header, source)
        for text in [] if place is None else values.present(cells.columns[place]).drop_null().to_pylist():
            if text != EXPORT_COLUMN:
                return ExportNote.parse(text, source)
    return ExportNote()


def _type_of(cells: pa.Array) -> FeatureType | None:
    """By the majority, so that a slip among numbers is reported, and does not turn them into categories."""
    filled = values.present(cells, "None", "-").drop_null()
    if not len(filled):
        return None
    return "number" if matching(filled, _NUMERAL).mean() > 0.5 else "category"
