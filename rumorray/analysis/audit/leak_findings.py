"""Findings about what the parts of a split share, and how they differ."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rumorray.analysis.audit.division import Division
from rumorray.analysis.audit.probe_inputs import missing
from rumorray.analysis.audit.probes import looked_up
from rumorray.analysis.audit.result import Finding
from rumorray.analysis.audit.significance import FALSE_ALARM_RATE, tail_bound
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.analysis.audit.wording import finding, first_few, headway, quoted
from rumorray.data.arrays import Ints, Mask
from rumorray.data.splits import TEST_PARTS
from rumorray.wording import counted

_DEV_HARM = 0.25  # a leak that touches dev misleads choices, and does not teach the answers
_LEAST_SHIFT = 0.5


def event_findings(audited: ThreadTable, division: Division, shared: pd.DataFrame) -> Iterator[Finding]:
    if shared.empty:
        return
    weights, sentences = {}, {}
    for (part, other), events in shared.groupby(["part", "other_part"], sort=False):
        sizes = [len(division.threads_in(str(name))) for name in (part, other)]
        counts = [int(events[column].sum()) for column in ("threads", "other_threads")]
        direct = other == "train" and part in TEST_PARTS
        weights[part, other] = counts[0] / sizes[0] if direct else _DEV_HARM * max(np.divide(counts, sizes))
        sentences[part, other] = (
            f"{counts[0]:,} of {sizes[0]:,} {part} threads and {counts[1]:,} of {sizes[1]:,} {other} threads belong to "
            f"{counted(len(events), 'shared event')} ({first_few(map(quoted, events['event']), ', ')}"
            f"{', ...' if len(events) > 3 else ''})."
        )
    if (scored := (division.scored_part, "train")) in weights and division.is_probed:
        accuracy, chance = _recalled(audited, division)
        # Where events say little of the label, sharing them does less harm.
        weights[scored] *= max(headway(accuracy, chance), 0.1)
        sentences[scored] += f" Looking up their labels in train scores {accuracy:.1%}, where chance is {chance:.1%}."
    part, other = max(weights, key=weights.__getitem__)
    yield finding(
        "shared_events",
        weights[part, other],
        f"The {part} and {other} parts share events",
        sentences[part, other],
        "Use the `event` or `event-cv` split, which keeps each event in one part."
        if other == "train"
        else "Choose epochs and settings only by threads of other events, as `rumorray run` does.",
    )


def _recalled(audited: ThreadTable, division: Division) -> tuple[float, float]:
    """The accuracy of knowing nothing but the training events' labels, and that of the commonest label."""
    (train, test), targets = division.trials[0], audited.corpus.targets
    shares = looked_up(audited.events[train], targets[train], audited.events[test], len(audited.corpus.labels))
    return float((shares.argmax(axis=1) == targets[test]).mean()), np.bincount(targets[test]).max() / len(test)


def duplicate_findings(division: Division, duplicates: pd.DataFrame) -> Iterator[Finding]:
    leaks = []
    for (part, other), copied in duplicates.groupby(["part", "other_part"], sort=False):
        size = len(division.threads_in(str(part)))
        # The root, because even a few leaked threads can decide a close comparison.
        weight = math.sqrt(len(copied) / size) * (1 if other == "train" and part in TEST_PARTS else _DEV_HARM)
        sentence = (
            f"{len(copied):,} of {size:,} {part} threads {'has' if len(copied) == 1 else 'have'} a copy in {other}"
        )
        sentence += f" ({copied['exact'].sum():,} word for word)"
        leaks.append((weight, sentence, part, other, copied.loc[[copied["exact"].idxmax()]].iloc[0]))
    if leaks:
        leaks.sort(key=lambda leak: -leak[0])
        weight, _, part, other, example = leaks[0]
        yield finding(
            "duplicates",
            weight,
            f"Some {part} texts are also in {other}",
            f"{'; '.join(leak[1] for leak in leaks)}. "
            f"For example {example['id']} and {example['other_id']}: {quoted(example['text'])}.",
            "A model can recall these without understanding them. Keep the copies of a text in one part, or leave "
            "them out of the score. The `duplicates` table lists them.",
        )


def shift_findings(audited: ThreadTable, division: Division) -> Iterator[Finding]:
    gaps, shifts, train_rows = missing(audited), [], division.threads_in("train")
    for part in TEST_PARTS:
        if len(rows := division.threads_in(part)):
            here, train = gaps.iloc[rows].mean(), gaps.iloc[train_rows].mean()
            real = _unlike_by_event(audited, gaps, rows, train_rows)
            shifted = (here - train).abs()[real].loc[lambda shift: shift >= _LEAST_SHIFT].sort_values(ascending=False)
            shifts += [(shifted[name], part, name, here[name], train[name]) for name in shifted.index]
    if shifts:
        shift, part, name, here_share, train_share = shifts[0]
        others = [str(other) for _, where, other, *_ in shifts[1:] if where == part]
        yield finding(
            "missing_shift",
            0.15 * shift,
            f"The train and {part} parts do not have the same fields",
            f"The {name} is missing for {here_share:.0%} of {part} threads and {train_share:.0%} of train ones."
            + (f" Much the same holds for {', '.join(others)}." if others else ""),
            f"A model that uses them is not being scored on what it was trained for. Fill them in (`rumorray hydrate` "
            f"looks tweets up), or compare on {part} only models that do without.",
        )


def _unlike_by_event(audited: ThreadTable, gaps: pd.DataFrame, rows: Ints, other_rows: Ints) -> Mask:
    """For each field, whether reassigning the events of both parts at random would hardly make them differ so much."""
    here, other = (gaps.iloc[each].groupby(audited.events[each]).mean().to_numpy(float) for each in (rows, other_rows))
    hits, usual = here.sum(axis=0), np.concatenate([here, other]).mean(axis=0)
    events = np.full_like(hits, len(here))
    luck = np.minimum(tail_bound(hits, events, usual), tail_bound(events - hits, events, 1 - usual))
    return np.asarray(luck * 2 * gaps.shape[1] <= FALSE_ALARM_RATE)


def overlap_findings(audited: ThreadTable, overlaps: pd.DataFrame) -> Iterator[Finding]:
    if len(overlaps):
        rows = overlaps.to_dict("records")
        places = first_few(
            f"{row['threads']:,} in {row['dataset']} ({row['test_threads']:,} from test)" for row in rows
        )
        yield finding(
            "overlaps",
            0.04 * rows[0]["threads"] / len(audited.threads),
            "Some texts are also in other datasets",
            f"Of these {len(audited.threads):,} threads, there are copies of {places}.",
            "Before training on one dataset and testing on another, remove what they share. "
            "A job's `transfer` removes shared events, stories and ids.",
        )
