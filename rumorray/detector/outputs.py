"""Predictions as a table or a CheckThat! submission, a piece at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.importing.layout import name_key
from rumorray.data.importing.rows import KEPT_PREFIX, WRITTEN_ID
from rumorray.data.importing.values import escape_formulas
from rumorray.data.schema import STRING
from rumorray.detector.feed import Feed
from rumorray.errors import UserError
from rumorray.models.contract import Task
from rumorray.wording import some

_LABEL_OF_1D = "no_not_interesting"  # that subtask alone has more than two, which are written as they are
_TOPIC = "COVID-19"  # of every tweet in the 2022 lab


def shown(feed: Feed, pieces: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.Table]]:
    """The columns that the user asked for."""
    review = feed.review
    first = {WRITTEN_ID: STRING, "label": STRING} | dict.fromkeys(feed.manifest.probability_columns, pa.float32())
    last: dict[str, pa.DataType] = {}
    if review.group_duplicates:
        first |= {"duplicates": pa.int64(), "duplicate_ids": STRING}
    if review.is_numbered:
        last |= {"rank": pa.int64(), "priority": pa.float32()}
        needed = ["text"] if review.kept or not review.per else ["text", review.per]
        last |= {name: STRING for name in needed if name not in map(name_key, feed.layout.keep)}
    asked = {"duplicate_texts": review.group_duplicates, "same_story": review.story_encoder}
    asked |= dict.fromkeys(("phrases", "replies", "similar"), review.explain)
    last |= {name: STRING for name, is_asked in asked.items() if is_asked}
    names = {WRITTEN_ID: "id"} | (kept := kept_names(feed, ["id", *first, *last]))
    types = first | dict.fromkeys(kept, STRING) | last
    schema = pa.schema((names.get(name, name), kind) for name, kind in types.items())
    return schema, (pa.table(piece.select(list(types)).columns, schema) for piece in pieces)


def kept_names(feed: Feed, taken: Iterable[str]) -> dict[str, str]:
    """Under which name each copied column is shown."""
    keys = set(map(name_key, taken))
    return {KEPT_PREFIX + name: f"input_{name}" if name_key(name) in keys else name for name in feed.layout.keep}


@dataclass(frozen=True)
class Submission:
    """The lab's layout has a header and no quoting, and its scorer pairs rows with the gold file's by position."""

    written: dict[str, str]  # by label
    run_id: str

    @classmethod
    def of(cls, task: Task, run_id: str) -> Self:
        positive = "1" if set(task.labels) == {"0", "1"} else task.positive
        if _LABEL_OF_1D not in task.labels and (len(task.labels) != 2 or positive is None):
            raise UserError(
                f"A CheckThat! submission has the labels 0 and 1, or 1D's, and this model has {some(task.labels)}. "
                "Train on a ct22 dataset, or on two labels imported with --positive."
            )
        if not re.fullmatch(r"\w[\w.-]*", run_id):
            raise UserError(f"The run id {run_id!r} should be letters, digits, '-', '_' and '.'.")
        return cls(
            {label: label if _LABEL_OF_1D in task.labels else str(int(label == positive)) for label in task.labels},
            run_id,
        )

    def write(self, file: Path, feed: Feed, pieces: Iterable[pa.Table]) -> None:
        with file.open("w", encoding="utf-8", newline="") as lines:
            lines.write("topic\ttweet_id\tclass_label\trun_id\n")
            for piece in pieces:
                topics = _one_cell(piece["collection"].fill_null(_TOPIC))
                ids = _one_cell(pc.coalesce(piece["post_id"], piece[WRITTEN_ID]))
                for topic, tweet, label in zip(topics, ids, piece["label"].to_pylist(), strict=True):
                    lines.write(f"{topic}\t{tweet}\t{self.written[label]}\t{self.run_id}\n")
        if feed.tally.rejected:
            raise UserError(f"A submission must label every tweet, and in {feed.name}, {feed.first_reject()}.")


def _one_cell(texts: pa.ChunkedArray) -> list[str]:
    return list(escape_formulas(pc.replace_substring_regex(texts, r'[\t\r\n"]', " ").combine_chunks()).to_pylist())
