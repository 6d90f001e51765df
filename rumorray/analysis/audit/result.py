"""What an audit holds. `model_dump_json` gives the JSON of `rumorray audit`, with each table as a list of rows."""

import json
import re
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, field_validator
from pydantic_core import CoreSchema, core_schema

from rumorray.choices import SplitKind

FORMAT_VERSION = 1

Severity = Literal["high", "medium", "low"]
_TEXT, _COUNT, _NUMBER, _FLAG = "str", "int64", "float64", "bool"


class _Columns:
    """Gives a frame exactly these columns and types, even when it has no rows, and writes it as records."""

    def __init__(self, **types: str) -> None:
        self.types = types

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda rows: pd.DataFrame(rows, columns=list(self.types)).astype(self.types).reset_index(drop=True),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda frame: json.loads(frame.to_json(orient="records", double_precision=15))
            ),
        )


def _no_rows() -> Any:
    return Field(default=(), validate_default=True)


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)

    check: str  # a stable name, such as `date` or `shared_events`
    severity: Severity
    weight: float  # from 0 to 1: how much of a score it could account for; it orders the findings
    title: str
    evidence: str
    advice: str

    @field_validator("advice")
    @classmethod
    def _cite_tables(cls, advice: str) -> str:
        """Audits that release 0.1 stored cite "the JSON", which a reader of the report does not have."""
        advice = re.sub(r"under (`\w+`) in the JSON", r"in the \1 table", advice)
        return re.sub(r"(`\w+`) in the JSON", r"The \1 table", advice)


class Statistics(BaseModel):
    """Table 1 of the PSA paper. A count is None where the dataset lacks the field."""

    model_config = ConfigDict(frozen=True)

    threads: int
    unlabelled: int
    labels: dict[str, int]  # threads with each
    parts: dict[str, int]  # threads in each; for `event-cv`, in the first fold
    events: int | None
    labelling: Literal["event-level", "post-level"] | None
    purity: float | None  # in events of several threads, the share that carries the event's commonest label
    publishers: int | None
    users: int | None  # who posted, replied or reposted
    repeated: int  # threads whose text nearly or exactly repeats an earlier one's
    repeated_exactly: int
    replies: int
    interactions: int  # replies and reposts


class Audit(BaseModel):
    """A table that does not apply to the dataset has its columns and no rows. Scores and shares are fractions."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT_VERSION
    dataset: str
    digest: str
    split: SplitKind | None  # None if there are too few labelled threads to split
    split_seed: int
    findings: tuple[Finding, ...]  # worst first
    notes: tuple[str, ...]  # what could not be checked, and why
    statistics: Statistics

    # `low` and `high` bound the accuracy; `chance` is that of always giving the scored part's commonest label.
    probes: Annotated[
        pd.DataFrame,
        _Columns(
            name=_TEXT,
            title=_TEXT,
            part=_TEXT,
            accuracy=_NUMBER,
            low=_NUMBER,
            high=_NUMBER,
            chance=_NUMBER,
            macro_f1=_NUMBER,
            f1=_NUMBER,
            balanced_accuracy=_NUMBER,
            balanced_chance=_NUMBER,
            p_value=_NUMBER,
            shortcut=_FLAG,
        ),
    ] = _no_rows()
    # Figure 2: the largest events, each with its commonest label and the phrase that marks it, if any does.
    events: Annotated[
        pd.DataFrame,
        _Columns(event=_TEXT, threads=_COUNT, label=_TEXT, purity=_NUMBER, keyword=_TEXT, keyword_threads=_COUNT),
    ] = _no_rows()
    # How many events have each number of threads.
    event_sizes: Annotated[pd.DataFrame, _Columns(threads=_COUNT, events=_COUNT)] = _no_rows()
    # Phrases that go with one label. `kind` is `event` if the phrase marks one event, else `label`.
    keywords: Annotated[
        pd.DataFrame,
        _Columns(keyword=_TEXT, kind=_TEXT, label=_TEXT, threads=_COUNT, with_label=_COUNT, events=_COUNT),
    ] = _no_rows()
    # Figure 3: a row for each collection and label, with medians over its threads.
    collections: Annotated[
        pd.DataFrame, _Columns(collection=_TEXT, label=_TEXT, threads=_COUNT, interactions=_NUMBER, hours=_NUMBER)
    ] = _no_rows()
    # Figure 3's points: a row a thread (a sample, in a large dataset). `hours` is its time range.
    propagation: Annotated[
        pd.DataFrame, _Columns(collection=_TEXT, label=_TEXT, interactions=_COUNT, hours=_NUMBER)
    ] = _no_rows()
    # Figure 7: for each label, a histogram of the share of each publisher's threads that carry it.
    # `repeat_publishers` leaves out those with one thread, whose score can only be 0 or 1.
    tendencies: Annotated[
        pd.DataFrame, _Columns(label=_TEXT, low=_NUMBER, high=_NUMBER, publishers=_COUNT, repeat_publishers=_COUNT)
    ] = _no_rows()
    # Events with threads in two parts.
    shared_events: Annotated[
        pd.DataFrame, _Columns(event=_TEXT, part=_TEXT, threads=_COUNT, other_part=_TEXT, other_threads=_COUNT)
    ] = _no_rows()
    # Held-out threads with a copy in a part that a model learns from.
    duplicates: Annotated[
        pd.DataFrame,
        _Columns(id=_TEXT, part=_TEXT, other_id=_TEXT, other_part=_TEXT, exact=_FLAG, text=_TEXT, other_text=_TEXT),
    ] = _no_rows()
    # For each other stored dataset, this one's threads with a copy there.
    overlaps: Annotated[pd.DataFrame, _Columns(dataset=_TEXT, threads=_COUNT, exact=_COUNT, test_threads=_COUNT)] = (
        _no_rows()
    )
    # Copies of one text with different labels.
    conflicts: Annotated[
        pd.DataFrame,
        _Columns(id=_TEXT, label=_TEXT, other_id=_TEXT, other_label=_TEXT, exact=_FLAG, text=_TEXT, other_text=_TEXT),
    ] = _no_rows()
    # Possible mislabels: threads that carry their event's label and are least like the rest of it.
    suspects: Annotated[
        pd.DataFrame,
        _Columns(id=_TEXT, event=_TEXT, label=_TEXT, similarity=_NUMBER, usual_similarity=_NUMBER, text=_TEXT),
    ] = _no_rows()
