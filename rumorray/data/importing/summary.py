"""What an import found, in words."""

from collections import defaultdict

import numpy as np
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, Version
from rumorray.data.importing.building import Findings
from rumorray.data.importing.cells import Reject
from rumorray.data.schema import REPOST
from rumorray.wording import counted, printable, some

_MOST_LISTED = 20


def summarise(corpus: Corpus, info: DatasetInfo, found: Findings, *, name_files: bool, has_grown: bool) -> str:
    replies, reposts = int(corpus.reply_counts.sum()), int(corpus.is_kind(REPOST).sum())
    sizes = [counted(len(corpus), "thread"), counted(replies, "reply", "replies"), counted(reposts, "repost")]
    size = ", ".join(sizes if reposts else sizes[:2])
    lines = [
        f"{info.name} now has {size}" if has_grown else f"Imported {info.name}: {size}",
        f"Labels: {_labels(corpus, info)}",
        f"Events: {_events(corpus, info)}",
        f"Publishers: {pc.count_distinct(corpus.source_column('publisher')).as_py():,}",
    ]
    if info.parts:
        lines.append(f"Split: {', '.join(f'{part} {count:,}' for part, count in info.parts.items())}")
    if found.layout.features:
        lines.append(f"Features: {', '.join(f'{name} ({kind})' for name, kind in found.layout.features.items())}")
    lines += [*_left_out(found.left_out, name_files), *found.notes]
    return "\n".join(map(printable, lines))


def replacement(before: Version, corpus: Corpus) -> str:
    with before.file.open_parquet() as parquet:
        old = parquet.read(["id", "label"])
    places = positions_in(old["id"], corpus.posts["id"])
    now = corpus.posts["label"].take(places[places >= 0]).fill_null("")
    relabelled = pc.sum(pc.not_equal(old["label"].filter(places >= 0), now), min_count=0).as_py()
    return (
        f"Replaced version {before.number}: of its {counted(len(old), 'post')}, {(places < 0).sum():,} are dropped and "
        f"{relabelled:,} lose or change their label. `rumorray data restore {before.info.name}` brings it back"
    )


def _labels(corpus: Corpus, info: DatasetInfo) -> str:
    blank, *counts = np.bincount(corpus.targets + 1, minlength=len(info.labels) + 1).tolist()
    listed = [f"{label} {count:,}" for label, count in zip(info.labels, counts, strict=True)]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"{len(listed) - _MOST_LISTED:,} more labels"]
    remarks = [", ".join(listed) or "none, so no model can be trained on it"]
    if blank:
        remarks.append(f"{blank:,} blank")
    if len(info.labels) == 2:
        remarks.append(f"positive: {info.positive}" if info.positive else "name one with --positive, for F1 and --top")
    return "; ".join(remarks)


def _events(corpus: Corpus, info: DatasetInfo) -> str:
    events = corpus.source_column("event")
    if events.null_count == len(events):
        return "none"
    remarks = [f"{pc.count_distinct(events).as_py():,}"]
    if info.origin["events"] == "inferred":
        remarks.append("inferred by grouping near-duplicate and same-story posts")
        largest = int(np.bincount(corpus.events).max())
        remarks.append(f"the largest has {counted(largest, 'thread')}")
        if largest > 1 and largest > len(corpus) / 2:
            remarks.append("too many for an even split (add an event column, or pass --no-infer-events)")
    if events.null_count:
        remarks.append(f"and {counted(events.null_count, 'thread')} with none, each counted as its own")
    return ", ".join(remarks)


def _left_out(rejects: list[Reject], name_files: bool) -> list[str]:
    rows: defaultdict[str, list[str]] = defaultdict(list)
    for reject in rejects:
        rows[reject.reason].append(f"row {reject.row}" + (f" of {reject.file}" if name_files else ""))
    lines = [f"  {some(numbers)}: {reason}" for reason, numbers in rows.items()]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"  and others, for {len(lines) - _MOST_LISTED:,} more reasons"]
    return [f"Left out: {counted(len(rejects), 'row')}", *lines] if rejects else []
