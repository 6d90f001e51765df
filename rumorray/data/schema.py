"""The one table layout for posts and threads: a row is a node, and a tweet with no replies is a thread."""

from collections.abc import Mapping
from typing import Any, Literal

import pyarrow as pa

SOURCE, REPLY, REPOST = "source", "reply", "repost"
FEATURE_PREFIX = "feature."
FeatureType = Literal["number", "category"]

STRING = pa.large_string()
TIME = pa.timestamp("ms", tz="UTC")

POSTS = pa.schema(
    {
        "id": STRING,  # of the node, unique in its corpus
        "parent_id": STRING,
        "kind": STRING,
        "text": STRING,
        "publisher": STRING,  # whoever posted this node
        "time": TIME,
        "lang": STRING,
        "post_id": STRING,  # on the platform; a repost shares it with what it reposts
        "bag": STRING,  # blank-separated terms, from releases that give word counts in place of text
        # The rest describe a thread, and stand on its source.
        "label": STRING,
        "event": STRING,
        "split": STRING,
        "collection": STRING,
    }
)


def posts_table(columns: Mapping[str, Any]) -> pa.Table:
    """A table of the full layout from the columns at hand.

    Columns named `feature.NAME` follow the fixed ones: float64 if numeric, strings if categorical.
    Any others only pass through.
    """
    table = pa.table({name: _typed(name, values) for name, values in columns.items()})
    fixed = {
        field.name: table[field.name] if field.name in columns else pa.nulls(len(table), field.type) for field in POSTS
    }
    return pa.table(fixed | {name: table[name] for name in columns if name not in fixed})


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    return posts_table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def only_posts(table: pa.Table) -> pa.Table:
    """Without the columns that only pass through."""
    return table.select([*POSTS.names, *(name for name in table.column_names if name.startswith(FEATURE_PREFIX))])


def _typed(name: str, values: Any) -> Any:
    if name not in POSTS.names:
        return values
    wanted = POSTS.field(name).type
    return values.cast(wanted) if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, wanted)


def feature_types(table: pa.Table) -> dict[str, FeatureType]:
    """By their names without the prefix."""
    features = (field for field in table.schema if field.name.startswith(FEATURE_PREFIX))
    return {
        field.name.removeprefix(FEATURE_PREFIX): "number" if pa.types.is_floating(field.type) else "category"
        for field in features
    }
