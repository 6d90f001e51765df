"""Adding posts and corrections to a stored dataset."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from rumorray.data.arrays import Ints, Mask, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.growing import parts_in, with_thread_column
from rumorray.data.importing.building import OF_THREADS, Findings, threads_in
from rumorray.data.importing.cells import mask_of, matching, without
from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.formats import Source, path_of, read_cells
from rumorray.data.importing.layout import VERDICT, Layout, is_predicted, is_queue, name_key
from rumorray.data.importing.releases import is_release
from rumorray.data.importing.rows import MADE_ID
from rumorray.data.same_claim import folded
from rumorray.data.schema import FEATURE_PREFIX, SOURCE, feature_types, with_columns
from rumorray.data.splits import default_split, split, split_obstacle
from rumorray.errors import UserError
from rumorray.wording import counted, some

_WORD = regex.compile(r"\p{Han}|\w+")


def layout_for(source: Source, asked: Layout, stored: DatasetInfo | None) -> Layout:
    """As asked, and else as the dataset's first table was read, as far as this one has those columns."""
    if (path := path_of(source)) and is_release(path):
        return asked
    first = Layout.from_origin(stored.origin if stored else {})
    taken = set(map(name_key, asked.columns.values()))
    usual = {ours: theirs for ours, theirs in first.columns.items() if name_key(theirs) not in taken}
    header = next(read_cells(source, replace(asked, columns=usual | dict(asked.columns)))).header
    keys = {"", *map(name_key, header)}
    usual = {ours: theirs for ours, theirs in usual.items() if name_key(theirs) in keys and not is_queue(header)}
    if is_predicted(header):  # its `label` is the model's, whatever the first table's was
        usual = {ours: theirs for ours, theirs in usual.items() if ours != "label"}
        usual |= {"label": VERDICT} if VERDICT in keys else {}
    features = {
        name: kind for name, kind in first.features.items() if keys & {name_key(name), name_key(FEATURE_PREFIX + name)}
    }
    features |= {name: kind or first.features.get(name) for name, kind in asked.features.items()}
    columns, only_labelled = usual | dict(asked.columns), is_predicted(header)
    return replace(asked, columns=columns, features=features, only_labelled=only_labelled)


def appended(stored: Corpus, info: DatasetInfo, batches: Iterable[tuple[str, Findings]]) -> Findings:
    """The stored posts, then the new ones. Of several labels for a post, the last holds."""
    task = ExportNote.of(stored, info) if len(info.labels) > 1 else None
    whole = Findings(stored.posts, task=task, parts_are_drawn=info.origin.get("parts") == "drawn")
    for source, found in batches:
        added = threads_in(replace(found, task=task or found.task), source).posts
        whole.posts = _merged(whole.posts, _rejoined(added, found.orphans, whole.posts["id"]), source, found.notes)
        whole.left_out += found.left_out
        whole.notes += found.notes
    grown = Corpus.from_posts(whole.posts)
    whole.notes += _changes(stored, grown, info.name)
    kind, has_changed = default_split(info), not grown.posts.equals(stored.posts)
    if has_changed and not stored.has("split").any() and not split_obstacle(info, kind):
        known = pc.coalesce(parts_in(split(stored, kind)[0], grown), grown.source_column("split"))
        # New threads get theirs once their events are known.
        grown = with_thread_column(grown, "split", known)
        whole.parts_are_drawn = True
    whole.posts, whole.layout = (
        grown.posts,
        replace(Layout.from_origin(info.origin), features=feature_types(grown.posts)),
    )
    return whole


def _rejoined(posts: pa.Table, orphans: pa.Table, known: pa.ChunkedArray) -> pa.Table:
    """A reply that lacked its parent in its own table may find it in the dataset."""
    orphans = orphans.filter(positions_in(orphans["parent_id"], known) >= 0)
    links = orphans.take(pc.index_in(posts["id"], orphans["id"]))
    return with_columns(posts, **{name: pc.coalesce(links[name], posts[name]) for name in ("parent_id", "kind")})


def _merged(stored: pa.Table, added: pa.Table, source: str, notes: list[str]) -> pa.Table:
    for name, kind in feature_types(added).items():
        if (before := feature_types(stored).get(name, kind)) != kind:
            raise UserError(f"The dataset's feature '{name}' is a {before}, and in {source} it is a {kind}.")
    places = _places(stored, added, source)
    is_source = np.where(places < 0, _are_sources(added), _are_sources(stored)[places])
    labelled = mask_of(added["label"].is_valid())
    if ignored := added["id"].filter(labelled & ~is_source).to_pylist():
        notes.append(f"{counted(len(ignored), 'label')} not used, for replies to the dataset's posts ({some(ignored)})")
    rows, taken = np.full(len(stored), -1), labelled & is_source & (places >= 0)
    rows[places[taken]] = np.flatnonzero(taken)
    labels = pc.coalesce(added["label"].take(pa.array(rows, mask=rows < 0)), stored["label"])
    new = with_columns(added, **{name: without(added[name], ~is_source) for name in OF_THREADS}).filter(places < 0)
    return pa.concat_tables([with_columns(stored, label=labels), new], promote_options="default")


def _are_sources(posts: pa.Table) -> Mask:
    return mask_of(pc.equal(posts["kind"], SOURCE))


def _places(stored: pa.Table, added: pa.Table, source: str) -> Ints:
    """Each added post's row in the dataset, or -1. A post with an id that was made for it is known by its text."""
    places = positions_in(added["id"], stored["id"])
    by_text = positions_in(added["text"], without(stored["text"], ~_are_sources(stored)))
    places = np.where((places < 0) & matching(added["id"], MADE_ID), by_text, places)
    before, now = stored["text"].take(pa.array(places, mask=places < 0)), added["text"]
    differing = np.flatnonzero(mask_of(pc.not_equal(before, now)))
    texts = (folded(each.take(differing).combine_chunks()).to_pylist() for each in (before, now))
    for row, *pair in zip(differing, *texts, strict=True):
        old, new = (set(_WORD.findall(text)) for text in pair)
        if 2 * len(old & new) < min(len(old), len(new)):
            raise UserError(
                f"In {source} the id '{added['id'][row]}' has another post's text than in the dataset, so nothing "
                "was added. If each table numbers its posts anew, leave its ids unread: --column id="
            )
    return places


def _changes(before: Corpus, after: Corpus, name: str) -> list[str]:
    """The stored threads stand first, in their order."""
    ids, old = before.source_column("id").to_pylist(), before.source_column("label").to_pylist()
    new = after.source_column("label").to_pylist()
    changed = [
        f"{post}: {was or 'blank'} to {now}" for post, was, now in zip(ids, old, new, strict=False) if was != now
    ]
    labels = Counter(label or "blank" for label in new[len(old) :])
    replies = len(after.posts) - len(before.posts) - labels.total()
    added = counted(labels.total(), "thread")
    added += f" ({some([f'{label} {count:,}' for label, count in sorted(labels.items())])})" * bool(labels)
    added += f" and {counted(replies, 'reply or repost', 'replies and reposts')}" * bool(replies)
    lines = [f"Added: {added}", f"Changed: {counted(len(changed), 'label')}" + f" ({some(changed)})" * bool(changed)]
    return lines + [f"`rumorray data restore {name}` undoes this"] * bool(changed or labels or replies)
