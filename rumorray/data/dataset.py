"""Datasets as they are kept in RUMORRAY_HOME: one Parquet file each, described in its footer."""

import hashlib
import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from rumorray.data.corpus import Corpus
from rumorray.data.schema import REPLY, SOURCE, STRING
from rumorray.errors import UserError, check_format
from rumorray.storage import VERSION_KEY, Location

FORMAT_VERSION = 1
_INFO_KEY = b"rumorray.dataset"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)

Field = Literal["events", "publishers", "times", "replies", "reply_text", "reply_times", "reply_users", "features"]


class DatasetInfo(BaseModel):
    """All that planning needs to know of a dataset, without reading its posts."""

    model_config = ConfigDict(frozen=True)

    name: str
    family: str  # datasets of one family share the settings that a model's authors chose for it
    digest: str
    labels: tuple[str, ...]
    positive: str | None
    metric: str
    fields: frozenset[Field]
    threads: int
    labelled: int
    posts: int
    events: int  # among labelled threads, where one with no event counts as its own
    parts: dict[str, int]  # labelled threads in each part of the published split
    origin: dict[str, str]  # how it was made, such as an import's column mapping


def describe(
    corpus: Corpus,
    name: str,
    *,
    family: str | None = None,
    positive: str | None = None,
    metric: str = "accuracy",
    origin: dict[str, str] | None = None,
) -> DatasetInfo:
    parts = corpus.source_column("split").filter(corpus.targets >= 0).drop_null().value_counts()
    return DatasetInfo(
        name=name,
        family=family or name,
        digest=content_digest(corpus, positive),
        labels=corpus.labels,
        positive=positive,
        metric=metric,
        fields=_fields(corpus),
        threads=len(corpus),
        labelled=int((corpus.targets >= 0).sum()),
        posts=len(corpus.posts),
        events=len(np.unique(corpus.events[corpus.targets >= 0])),
        parts={part["values"]: part["counts"] for part in parts.to_pylist()},
        origin=origin or {},
    )


def content_digest(corpus: Corpus, positive: str | None = None) -> str:
    """A hash of the values alone, so that it outlives changes in how Arrow lays them out."""
    digest = hashlib.sha256(repr((corpus.labels, positive, corpus.posts.column_names)).encode())
    for name in corpus.posts.column_names:
        column = corpus.column(name)
        digest.update(np.packbits(corpus.has(name)).tobytes())
        if pa.types.is_timestamp(column.type) or pa.types.is_floating(column.type):
            digest.update(column.drop_null().to_numpy().tobytes())
        else:
            strings = column.drop_null().cast(STRING)
            digest.update(pc.binary_length(strings).to_numpy().tobytes())
            whole = pa.LargeListArray.from_arrays([0, len(strings)], strings)
            digest.update(pc.binary_join(whole, pa.scalar("", STRING))[0].as_buffer())
    return digest.hexdigest()[:32]


def dataset_file(home: Location, name: str) -> Location:
    if not _NAME.fullmatch(name):
        raise UserError(f"'{name}' cannot name a dataset. Use up to 100 letters, digits, '-', '_' and '.'.")
    return home / "datasets" / f"{name}.parquet"


def stored_names(home: Location) -> list[str]:
    return [file.name.removesuffix(".parquet") for file in (home / "datasets").files(".parquet")]


def save_dataset(home: Location, corpus: Corpus, info: DatasetInfo) -> None:
    footer = {VERSION_KEY: str(FORMAT_VERSION), _INFO_KEY: info.model_dump_json()}
    dataset_file(home, info.name).write_parquet(corpus.posts.replace_schema_metadata(footer))


def read_info(home: Location, name: str) -> DatasetInfo:
    file = dataset_file(home, name)
    try:
        with file.open_parquet() as parquet:
            footer = parquet.schema_arrow.metadata or {}
        version = int(footer[VERSION_KEY])
    except (pa.ArrowInvalid, KeyError) as error:
        raise UserError(f"{file} is damaged. Delete it, then fetch or import '{name}' again.") from error
    check_format(file, "dataset", version, FORMAT_VERSION)
    return DatasetInfo.model_validate_json(footer[_INFO_KEY]).model_copy(update={"name": name})


def read_corpus(home: Location, info: DatasetInfo) -> Corpus:
    if read_info(home, info.name).digest != info.digest:
        raise UserError(f"Dataset '{info.name}' changed while it was in use. Run the command again.")
    with dataset_file(home, info.name).open_parquet() as parquet:
        return Corpus(parquet.read().replace_schema_metadata().combine_chunks(), info.labels)


def _fields(corpus: Corpus) -> frozenset[Field]:
    sources, replies = corpus.is_kind(SOURCE), corpus.is_kind(REPLY)
    found: dict[Field, bool] = {
        "events": bool(corpus.has("event")[sources].any()),
        "publishers": bool(corpus.has("publisher")[sources].any()),
        "times": bool(corpus.has("time")[sources].any()),
        "replies": bool(replies.any()),
        "reply_text": bool(corpus.has("text")[replies].any()),
        "reply_times": bool(np.isfinite(corpus.minutes[~sources]).any()),
        "reply_users": bool(corpus.has("publisher")[~sources].any()),
        "features": bool(corpus.feature_columns),
    }
    return frozenset(field for field, present in found.items() if present)
