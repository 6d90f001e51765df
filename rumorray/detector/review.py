"""What a user asks of a review queue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from rumorray.choices import Order, check_choice
from rumorray.data.arrays import Floats
from rumorray.data.importing.layout import name_key
from rumorray.data.importing.rows import KEPT_PREFIX
from rumorray.data.rumor_datasets import LABELS as RUMOR_LABELS
from rumorray.errors import UserError, unknown
from rumorray.models.contract import Task

_OUR_COLUMNS = ("lang", "publisher", "event", "collection")


@dataclass(frozen=True)
class Review:
    """A post's priority is the sum of its probabilities for the labels in `rank_by`."""

    rank_by: Sequence[str] = ()
    top: int | None = None
    threshold: float | None = None
    group_duplicates: bool = False
    per: str | None = None
    order: Order = "priority"
    explain: bool = False
    story_encoder: str | None = None
    remembers: bool = False  # whether the posts of earlier queues stay out
    for_people: bool = False  # whether it becomes a workbook or a page

    def checked(self, task: Task) -> Self:
        """With its defaults for that task."""
        check_choice("order", self.order, Order)
        if self.top is not None and self.top < 1:
            raise UserError(f"--top takes a number of posts from 1, not {self.top}.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise UserError(f"--threshold takes a probability from 0 to 1, not {self.threshold:g}.")
        is_uncertain = self.order == "uncertain"
        if self.top is None and (is_uncertain or self.story_encoder):
            raise UserError(f"{'--order uncertain' if is_uncertain else '--stories'} needs --top, such as --top 50.")
        named = [self.rank_by] if isinstance(self.rank_by, str) else self.rank_by
        labels = list(dict.fromkeys(label.lower() for label in named)) or _suspect_labels(task)
        for label in set(labels) - set(task.labels):
            raise unknown("label", label, task.labels)
        if not labels and (self.threshold is not None or self.explain or (self.is_ranked and not is_uncertain)):
            raise UserError(f"Say with --rank-by which of these labels needs review: {', '.join(task.labels)}.")
        per = name_key(self.per) if self.per and name_key(self.per) in _OUR_COLUMNS else self.per
        return replace(self, rank_by=labels, per=per, group_duplicates=self.group_duplicates or is_uncertain)

    @property
    def is_numbered(self) -> bool:
        """Whether a table shows each post's rank, priority and text."""
        is_uncertain = self.order == "uncertain"
        return any((self.for_people, self.per, self.explain, self.story_encoder, self.remembers, is_uncertain))

    @property
    def is_ranked(self) -> bool:
        return self.top is not None or self.is_numbered

    @property
    def shows_threads(self) -> bool:
        return self.explain or self.for_people

    @property
    def streams(self) -> bool:
        """Whether each piece of the feed can be written as it comes."""
        return not (self.is_ranked or self.group_duplicates)

    @property
    def keeps_all(self) -> bool:
        return self.streams and self.threshold is None

    @property
    def kept(self) -> list[str]:
        """The input columns that it needs copied."""
        return [self.per] if self.per and self.per not in _OUR_COLUMNS else []

    @property
    def per_column(self) -> str:
        """Where the scored posts have the values of `per`."""
        return f"{KEPT_PREFIX if self.kept else ''}{self.per}"

    def priority(self, posts: pa.Table) -> Floats:
        return sum((posts[f"p_{label}"].to_numpy() for label in self.rank_by), np.zeros(len(posts), np.float32))

    def passing(self, posts: pa.Table) -> pa.Table:
        return posts if self.threshold is None else posts.filter(self.priority(posts) >= np.float32(self.threshold))


def _suspect_labels(task: Task) -> list[str]:
    if task.positive is not None:
        return [task.positive]
    return ["false"] if "false" in task.labels and len(set(task.labels) & set(RUMOR_LABELS)) > 2 else []
