"""A review queue: the posts most worth a person's time, and each story once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats, offsets_of
from rumorray.data.importing.rows import WRITTEN_ID
from rumorray.data.rumor_datasets import LABELS as RUMOR_LABELS
from rumorray.data.schema import STRING
from rumorray.errors import UserError, unknown
from rumorray.models.contract import Task

GROUP_COLUMNS = pa.schema({"duplicates": pa.int64(), "duplicate_ids": STRING})


@dataclass(frozen=True)
class Review:
    """A post's priority is the sum of its probabilities for the labels in `rank_by`."""

    rank_by: Sequence[str]
    top: int | None
    threshold: float | None
    group_duplicates: bool

    @classmethod
    def of(
        cls, task: Task, rank_by: Sequence[str], top: int | None, threshold: float | None, group_duplicates: bool
    ) -> Self:
        if top is not None and top < 1:
            raise UserError(f"--top takes a number of posts from 1, not {top}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise UserError(f"--threshold takes a probability from 0 to 1, not {threshold:g}.")
        named = [rank_by] if isinstance(rank_by, str) else rank_by
        labels = list(dict.fromkeys(label.lower() for label in named)) or _suspect_labels(task)
        for label in set(labels) - set(task.labels):
            raise unknown("label", label, task.labels)
        if not labels and (top, threshold) != (None, None):
            raise UserError(f"Say with --rank-by which of these labels needs review: {', '.join(task.labels)}.")
        return cls(labels, top, threshold, group_duplicates)

    @property
    def keeps_all(self) -> bool:
        return (self.top, self.threshold, self.group_duplicates) == (None, None, False)

    def queue(self, pieces: Iterable[pa.Table]) -> Iterable[pa.Table]:
        if self.threshold is not None:
            pieces = (piece.filter(self._priority(piece) >= np.float32(self.threshold)) for piece in pieces)
        if self.group_duplicates:
            pieces = self._one_of_each(pieces)
        return pieces if self.top is None else self._highest(pieces, self.top)

    def _priority(self, posts: pa.Table) -> Floats:
        return sum((posts[f"p_{label}"].to_numpy() for label in self.rank_by), np.zeros(len(posts), np.float32))

    def _highest(self, pieces: Iterable[pa.Table], count: int) -> Iterator[pa.Table]:
        def best_of(tables: list[pa.Table]) -> pa.Table:
            posts = pa.concat_tables(tables)
            return posts.take(np.argsort(-self._priority(posts), kind="stable")[:count])

        held: list[pa.Table] = []
        for piece in pieces:
            held.append(piece)
            if sum(map(len, held)) > 2 * count:
                held = [best_of(held)]
        if held:
            yield best_of(held)

    def _one_of_each(self, pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The post of highest priority stands for its near-duplicates."""
        from rumorray.data.similar import duplicate_groups  # its imports would slow every other start

        if tables := [piece for piece in pieces if len(piece)]:
            posts = pa.concat_tables(tables)
            groups = duplicate_groups(posts["text"])
            order, copies = np.lexsort((-self._priority(posts), groups)), np.bincount(groups) - 1
            firsts = offsets_of(copies + 1)[:-1]
            others = posts[WRITTEN_ID].take(np.delete(order, firsts)).combine_chunks()
            ids = pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(copies), others), pa.scalar(" ", STRING))
            leaders = posts.take(order[firsts])
            for field, column in zip(GROUP_COLUMNS, (pa.array(copies), ids), strict=True):
                leaders = leaders.append_column(field, column)
            yield leaders.sort_by("row")


def _suspect_labels(task: Task) -> list[str]:
    if task.positive is not None:
        return [task.positive]
    return ["false"] if "false" in task.labels and len(set(task.labels) & set(RUMOR_LABELS)) > 2 else []
