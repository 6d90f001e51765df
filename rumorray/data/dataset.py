"""Datasets as they are kept in RUMORRAY_HOME: a Parquet file for each version, described in its footer."""

import hashlib
import re
from typing import Literal, NamedTuple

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
_NUMBER_KEY, _PREVIOUS_KEY = b"rumorray.version", b"rumorray.previous"
_REMOVED = "removed.parquet"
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
    for name, field in zip(corpus.posts.column_names, corpus.posts.schema, strict=True):
        digest.update(np.packbits(corpus.has(name)).tobytes())
        chunks = corpus.posts[name].chunks  # one at a time, since joining them would copy all the text
        if pa.types.is_timestamp(field.type) or pa.types.is_floating(field.type):
            digest.update(corpus.column(name).drop_null().to_numpy().tobytes())
            continue
        digest.update(pc.binary_length(corpus.posts[name].cast(STRING)).drop_null().to_numpy().tobytes())
        for strings in (chunk.drop_null().cast(STRING) for chunk in chunks):
            whole = pa.LargeListArray.from_arrays([0, len(strings)], strings)
            digest.update(pc.binary_join(whole, pa.scalar("", STRING))[0].as_buffer())
    return digest.hexdigest()[:32]


def dataset_file(home: Location, name: str) -> Location:
    if not _NAME.fullmatch(name):
        raise UserError(f"'{name}' cannot name a dataset. Use up to 100 letters, digits, '-', '_' and '.'.")
    return home / "datasets" / f"{name}.parquet"


def stored_names(home: Location) -> list[str]:
    return [file.name.removesuffix(".parquet") for file in (home / "datasets").files(".parquet")]


class Version(NamedTuple):
    number: int
    previous: int | None  # the one that it replaced
    info: DatasetInfo
    file: Location


def save_dataset(home: Location, corpus: Corpus, info: DatasetInfo) -> None:
    """One that is stored under the name becomes an earlier version."""
    current, known = current_version(home, info.name), versions(home, info.name)
    footer = {VERSION_KEY: str(FORMAT_VERSION), _INFO_KEY: info.model_dump_json()}
    number, previous = max(known, default=0) + 1, current and current.number
    if current and current.info == info:  # written again all the same, which mends a damaged file
        number, previous = current.number, current.previous
    else:
        _keep(home, current)
    footer |= {_NUMBER_KEY: str(number), _PREVIOUS_KEY: str(previous or "")}
    dataset_file(home, info.name).write_parquet(corpus.posts.replace_schema_metadata(footer))


def current_version(home: Location, name: str) -> Version | None:
    return _read_version(file, name) if (file := dataset_file(home, name)).exists() else None


def versions(home: Location, name: str) -> dict[int, Version]:
    """By number, with the current one."""
    found = [
        current_version(home, name),
        *(_read_version(file, name) for file in _earlier(home, name).files(".parquet")),
    ]
    return dict(sorted({each.number: each for each in found if each}.items()))


def make_current(home: Location, name: str, version: Version | None) -> None:
    """With None, the name is left without a dataset. Either way, what was current stays as a version."""
    _keep(home, current_version(home, name))
    if version:
        (_earlier(home, name) / f"{version.number}.parquet").copy_to(dataset_file(home, name))
    elif (file := dataset_file(home, name)).exists():
        home.filesystem.move(file.path, (_earlier(home, name) / _REMOVED).path)


def last_removed(home: Location, name: str) -> int | None:
    return _read_version(file, name).number if (file := _earlier(home, name) / _REMOVED).exists() else None


def purge(home: Location, name: str) -> None:
    for file in filter(Location.exists, [dataset_file(home, name), *_earlier(home, name).files(".parquet")]):
        home.filesystem.delete_file(file.path)


def _earlier(home: Location, name: str) -> Location:
    return home / "datasets" / "versions" / name


def _keep(home: Location, current: Version | None) -> None:
    if current and not (kept := _earlier(home, current.info.name) / f"{current.number}.parquet").exists():
        current.file.copy_to(kept)


def read_info(home: Location, name: str) -> DatasetInfo:
    return _read_version(dataset_file(home, name), name).info


def _read_version(file: Location, name: str) -> Version:
    try:
        with file.open_parquet() as parquet:
            footer = parquet.schema_arrow.metadata or {}
        check_format(file, "dataset", int(footer[VERSION_KEY]), FORMAT_VERSION)
    except (pa.ArrowInvalid, KeyError) as error:
        raise UserError(f"{file} is damaged. Delete it, then fetch, restore or import '{name}' again.") from error
    info = DatasetInfo.model_validate_json(footer[_INFO_KEY]).model_copy(update={"name": name})
    return Version(int(footer.get(_NUMBER_KEY, 1)), int(footer.get(_PREVIOUS_KEY) or 0) or None, info, file)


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
