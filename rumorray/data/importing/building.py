"""From imported posts to a dataset: its labels, its events and its description."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, describe
from rumorray.data.importing import values
from rumorray.data.importing.cells import MOST_POSTS_IN_THREAD
from rumorray.data.importing.export import ExportNote, labels_in_use
from rumorray.data.importing.findings import Findings
from rumorray.data.rumor_datasets import LABELS
from rumorray.data.schema import STRING, with_columns
from rumorray.data.similar import story_groups
from rumorray.errors import UserError, unknown
from rumorray.evaluation import metrics
from rumorray.wording import some

MOST_LABELS = 1_000
_PLAIN_POSITIVES = {("0", "1"): "1", ("no", "yes"): "yes"}  # not "true": a detector may as well look for "false"


def build_dataset(
    found: Findings, name: str, source: str, *, positive: str | None, metric: str | None, infer_events: bool
) -> tuple[Corpus, DatasetInfo]:
    if not len(found.posts):
        first = f" Row {found.left_out[0].row} {found.left_out[0].reason}." if found.left_out else ""
        raise UserError(f"{source} holds no posts.{first}")
    corpus = Corpus.from_posts(found.posts)
    _check_limits(corpus, source)
    note = found.export or ExportNote(metric=found.metric)
    labels, usual_positive = _label_set(labels_in_use(corpus), note)
    positive = usual_positive if positive is None else _positive(positive, labels)
    metric = metric or (note.metric if metrics.applies(note.metric, positive) else "accuracy")
    metrics.check(metric, positive)
    posts, events = corpus.posts, "inferred" if note.events_inferred else "given"
    if not corpus.has("event").any():
        events = "inferred" if infer_events and found.may_infer_events else "none"
        if events == "inferred":
            posts = with_columns(posts, event=_inferred_events(corpus))
    corpus = Corpus(posts, labels)
    origin = found.layout.to_origin() | {"events": events}
    return corpus, describe(corpus, name, family=note.family, positive=positive, metric=metric, origin=origin)


def _check_limits(corpus: Corpus, source: str) -> None:
    if len(corpus.labels) > MOST_LABELS:
        raise UserError(
            f"{source} has {len(corpus.labels):,} different labels, and the limit is {MOST_LABELS:,}. "
            "Name the column that holds the classes with --column label=NAME."
        )
    if corpus.sizes.max() > MOST_POSTS_IN_THREAD:
        largest = corpus.source_column("id")[corpus.sizes.argmax()]
        raise UserError(f"{source}: thread '{largest}' is over the limit of {MOST_POSTS_IN_THREAD:,} posts.")


def _label_set(in_use: tuple[str, ...], note: ExportNote) -> tuple[tuple[str, ...], str | None]:
    """The labels in order, and the positive one unless the user names another."""
    if note.labels and in_use == note.labels_in_use:
        return note.labels, note.positive
    # In the built-in datasets' order, so that a model can transfer between these and them.
    return LABELS if set(in_use) == set(LABELS) else in_use, _PLAIN_POSITIVES.get(in_use)  # type: ignore[arg-type]


def _positive(spelt: str, labels: tuple[str, ...]) -> str:
    positive: str = values.labels(pa.array([spelt], STRING))[0].as_py() or spelt
    if positive not in labels:
        raise unknown("positive label", spelt, labels)
    if len(labels) != 2:
        raise UserError(f"--positive is for two labels, and there are {len(labels)}: {some(list(labels))}.")
    return positive


def _inferred_events(corpus: Corpus) -> pa.Array:
    """For each source, its story, named after the story's first post."""
    stories = story_groups(pc.coalesce(corpus.source_column("text"), corpus.source_column("bag")))
    firsts = corpus.starts[np.unique(stories, return_index=True)[1]]
    names = pc.utf8_replace_slice(corpus.column("id").take(firsts), 0, 0, "story-")
    return names.take(pa.array(stories[corpus.thread_of], mask=corpus.parents >= 0))
