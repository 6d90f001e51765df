"""From imported posts to a dataset: its labels, its events and its description."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Ints, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, describe
from rumorray.data.growing import with_parts, with_thread_column
from rumorray.data.importing import values
from rumorray.data.importing.cells import Reject, mask_of, without
from rumorray.data.importing.export import ExportNote, labels_in_use
from rumorray.data.importing.layout import VERDICT, Layout
from rumorray.data.rumor_datasets import LABELS
from rumorray.data.schema import POSTS, REPOST, SOURCE, STRING, with_columns
from rumorray.data.similar import copies_and_stories
from rumorray.errors import UserError, unknown
from rumorray.evaluation import metrics
from rumorray.wording import counted, some

MOST_LABELS = 1_000
OF_THREADS = ["label", "event", "split", "collection"]
_PLAIN_POSITIVES = {("0", "1"): "1", ("no", "yes"): "yes"}  # not "true": a detector may as well look for "false"
_NO = {"no", "n", "non", "nee", "nein", "nej", "nie", "não", "hayır", "не", "нет", "لا", "否"}  # noqa: RUF001


@dataclass(eq=False)
class Findings:
    """What an import has read, and has to tell the user."""

    posts: pa.Table  # whole threads, in the order of a Corpus
    layout: Layout = field(default_factory=Layout)  # with the type of every feature
    left_out: list[Reject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    export: ExportNote | None = None
    columns: set[str] = field(default_factory=set)  # ours that the tables have
    metric: str | None = None  # a lab's official one. As in the built-in datasets, its posts get no events
    task: ExportNote | None = None  # of a queue's model, or of the dataset that grows: no other labels may occur
    parts_are_drawn: bool = False  # whether `split` keeps a draw, which new threads continue
    # The posts that became sources for lack of their parent, as they were written.
    orphans: pa.Table = field(default_factory=lambda: POSTS.empty_table().select(["id", "parent_id", "kind"]))


def build_dataset(
    found: Findings, name: str, source: str, *, positive: str | None, metric: str | None, infer_events: bool
) -> tuple[Corpus, DatasetInfo]:
    corpus, note = threads_in(found, source), found.export or ExportNote(metric=found.metric or "accuracy")
    if found.task:
        note = found.task.model_copy(update={"labels_in_use": labels_in_use(corpus)})
    labels, positive = _labels(corpus, note, positive, source)
    metric = metric or (note.metric if metrics.applies(note.metric, positive) else "accuracy")
    metrics.check(metric, positive)
    events = "inferred" if note.events_inferred else "given" if corpus.has("event").any() else "none"
    # An export imports back as it is, unless threads were added to it or its events taken away.
    has_grown = note.threads is not None and len(corpus) > note.threads
    if found.export is None or has_grown or "event" not in found.columns:
        corpus = _with_one_spelling(corpus, found.notes)
        if infer_events and not found.metric and not corpus.has("event")[corpus.starts].all():
            corpus = with_thread_column(corpus, "event", _inferred_events(corpus, found.notes))
            events = "given" if events == "given" else "inferred"
        if found.parts_are_drawn:
            corpus = with_parts(corpus, corpus.source_column("split"))
        corpus = _with_whole_split(corpus, found.notes)
    corpus, origin = Corpus(corpus.posts, labels), found.layout.to_origin() | {"events": events}
    origin |= {"parts": "drawn"} if found.parts_are_drawn else {}
    return corpus, describe(corpus, name, family=note.family, positive=positive, metric=metric, origin=origin)


def threads_in(found: Findings, source: str) -> Corpus:
    """Of a queue, those with a verdict."""
    if not len(found.posts):
        first = f" Row {found.left_out[0].row} {found.left_out[0].reason}." if found.left_out else ""
        raise UserError(f"{source} holds no posts.{first}")
    corpus = Corpus(_on_sources(found), found.task.labels if found.task else ())
    labelled = corpus.has("label")[corpus.starts]
    if corpus.labels and len(strays := corpus.where(labelled & (corpus.targets < 0))):
        posts = zip(*(strays.source_column(name).to_pylist() for name in ("label", "id")), strict=True)
        listed = some([f"{label!r} for {post}" for label, post in posts])
        raise UserError(
            f"{source} has labels other than {some(corpus.labels)}: {listed}. "
            "Correct or clear them. A dataset takes a new label only if it is imported anew."
        )
    if found.layout.only_labelled and not labelled.all():
        if not labelled.any():
            raise UserError(f"{source} has no verdicts. Fill in the column '{VERDICT}', and save it.")
        found.notes.append(f"Left out: {counted(int((~labelled).sum()), 'post')} with no verdict")
        corpus = corpus.where(labelled)
    return Corpus(corpus.posts, ())


def _on_sources(found: Findings) -> pa.Table:
    """A thread has its source's label, event and part. A repost says the same, so it may fill a gap there."""
    corpus = Corpus(found.posts, ())
    sources, reposts = corpus.is_kind(SOURCE), corpus.is_kind(REPOST)
    if ignored := corpus.posts["id"].filter(corpus.has("label") & ~sources & ~reposts).to_pylist():
        what = "whose label is not used, since a thread has its source's"
        found.notes.append(f"{counted(len(ignored), 'reply', 'replies')} {what} ({some(ignored)})")
    for name in (name for name in OF_THREADS if corpus.has(name)[~sources].any()):
        telling = np.flatnonzero(corpus.has(name) & (sources | reposts))
        firsts = _first(corpus.column(name).take(telling), corpus.thread_of[telling], np.arange(len(corpus)))
        corpus = with_thread_column(corpus, name, firsts)
    return corpus.posts


def _first(known: pa.Array, groups: Ints, wanted: Ints) -> pa.Array:
    """For each wanted group, the first of the values that belong to it, or null."""
    return known.take(pc.index_in(pa.array(wanted), pa.array(groups)))


def _labels(corpus: Corpus, note: ExportNote, asked: str | None, source: str) -> tuple[tuple[str, ...], str | None]:
    """The labels in order, and the positive one."""
    if len(in_use := labels_in_use(corpus)) > MOST_LABELS:
        raise UserError(
            f"{source} has {len(in_use):,} different labels, and the limit is {MOST_LABELS:,}. "
            "Name the column that holds the classes with --column label=NAME."
        )
    is_as_noted = bool(note.labels) and in_use == note.labels_in_use
    # In the built-in datasets' order, so that a model can transfer between these and them.
    labels = note.labels if is_as_noted else LABELS if set(in_use) == set(LABELS) else in_use
    if asked is None:
        positive = note.positive if is_as_noted else _PLAIN_POSITIVES.get(in_use)  # type: ignore[arg-type]
        if not (positive or is_as_noted) and len(labels) == 2 and len(others := set(labels) - _NO) == 1:
            raise UserError(f"{source} has the labels {some(labels)}. Name the one to detect: --positive {min(others)}")
        return labels, positive
    if (positive := values.labels(pa.array([asked], STRING))[0].as_py()) not in labels:
        raise unknown("positive label", asked, labels)
    if len(labels) != 2:
        raise UserError(f"--positive is for two labels, and there are {len(labels)}: {some(list(labels))}.")
    return labels, positive


def _with_one_spelling(corpus: Corpus, notes: list[str]) -> Corpus:
    """Names that differ only in case take the first spelling. As two events, one story could leak into test."""
    for name in ("event", "publisher"):
        spellings = corpus.posts[name].unique()
        usual = values.respelt(spellings, spellings)
        if others := spellings.filter(pc.not_equal(spellings, usual)).to_pylist():
            notes.append(f"Taken for the same {name} in another case: {some(others)}")
            corpus = Corpus(with_columns(corpus.posts, **{name: values.respelt(corpus.column(name), spellings)}), ())
    return corpus


def _inferred_events(corpus: Corpus, notes: list[str]) -> pa.Array:
    """A thread's own event, else that of a near-duplicate, else that of its story, else a new one for its story."""
    sources = (block.filter(pc.equal(block["kind"], SOURCE)) for block in corpus.posts.to_batches())
    copies, stories = copies_and_stories(pc.coalesce(block["text"], block["bag"]) for block in sources)
    events = corpus.source_column("event")
    if len(known := np.flatnonzero(mask_of(events.is_valid()))):
        notes.append(f"Events were inferred for {counted(events.null_count, 'thread')} with none")
    joined = [_first(events.take(known), groups[known], groups) for groups in (copies, stories)]
    new = pc.utf8_replace_slice(_first(corpus.source_column("id"), stories, stories), 0, 0, "story-")
    return pc.coalesce(events, *joined, new)


def _with_whole_split(corpus: Corpus, notes: list[str]) -> Corpus:
    """Beside threads with a part, labelled ones without are for training, unless their event is held out."""
    parts, events = corpus.source_column("split"), corpus.source_column("event")
    lacking = mask_of(parts.is_null()) & corpus.has("label")[corpus.starts]
    if parts.null_count == len(parts) or not lacking.any():
        return corpus
    held_out = lacking & (positions_in(events, without(events, ~mask_of(pc.not_equal(parts, "train")))) >= 0)
    unused = f", but for {held_out.sum():,} left unused, since their event is in dev or test" if held_out.any() else ""
    notes.append(f"{counted(int(lacking.sum()), 'thread')} with no split went to train{unused}")
    return with_thread_column(corpus, "split", pc.if_else(lacking & ~held_out, "train", parts))
