"""Findings from the probes. Those that see the same thing make one finding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rumorray.analysis.audit.description import commonest_labels, purity
from rumorray.analysis.audit.probe_inputs import missing, post_counts
from rumorray.analysis.audit.result import Finding
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.analysis.audit.wording import INDIRECT, finding, headway, quoted


@dataclass(frozen=True)
class _Shortcut:
    probes: tuple[str, ...]
    seen: str
    pattern: Callable[[ThreadTable], str]  # what in the data the probe is picking up
    advice: str
    harm: float = 1.0


def _ends(by_label: pd.Series) -> list[tuple[object, float]]:
    return [(by_label.idxmin(), by_label.min()), (by_label.idxmax(), by_label.max())]


def _extremes(audited: ThreadTable, values: pd.Series, what: str, worded: Callable[[float], str]) -> str:
    medians = values.groupby(audited.threads["label"]).median().dropna()
    if medians.empty or worded(medians.min()) == worded(medians.max()):
        return ""
    low, high = (f"{worded(median)} for {quoted(label)}" for label, median in _ends(medians))
    return f"The median {what} runs from {low} to {high}."


def _dates(audited: ThreadTable) -> str:
    return _extremes(audited, audited.threads["date"], "date", lambda ms: str(pd.Timestamp(int(ms), unit="ms").date()))


def _post_counts(audited: ThreadTable) -> str:
    return _extremes(audited, post_counts(audited.threads["publisher"]), "number of posts", "{:,.0f}".format)


def _spread(audited: ThreadTable) -> str:
    counts = _extremes(audited, audited.threads["interactions"], "number of interactions", "{:,.0f}".format)
    return f"{counts} {_extremes(audited, audited.threads['hours'], 'time range', '{:,.1f} hours'.format)}".strip()


def _publishers(audited: ThreadTable) -> str:
    share = purity(commonest_labels(audited, "publisher"))
    return f"Of the threads of publishers with several, {share:.0%} carry their commonest label." if share else ""


def _collections(audited: ThreadTable) -> str:
    purest = commonest_labels(audited, "collection").nlargest(2, ["purity", "threads"]).to_dict("records")
    return " ".join(
        f"Of {row['threads']:,} threads from {quoted(row['collection'])}, "
        f"{row['with_label']:,} are {quoted(row['label'])}."
        for row in purest
    )


def _gaps(audited: ThreadTable) -> str:
    shares = missing(audited).groupby(audited.threads["label"]).mean()
    column = shares[(shares.max() - shares.min()).idxmax()]
    least, most = (f"{share:.0%} of {quoted(label)}" for label, share in _ends(column))
    return f"The {column.name} is missing for {most} threads and {least} ones."


_SHORTCUTS = (
    _Shortcut(
        ("date",),
        "The date",
        _dates,
        "Keep times and tweet ids out of a model's input. Words date a post too, so also test on another dataset, "
        "and collect every label over the same period.",
    ),
    _Shortcut(
        ("publisher_post_count",),
        "The publisher's number of posts",
        _post_counts,
        "A model that pools a publisher's test posts can count them. Score it with `history: [prior]`, and sample "
        "publishers in the same way for every label.",
    ),
    _Shortcut(
        ("propagation", "interaction_count", "time_range"),
        "How far or how long a thread spread",
        _spread,
        "Credit a tree, graph or temporal model only with what it gains over this probe, and gather the reactions "
        "to every label in the same way.",
    ),
    _Shortcut(
        ("missing",),
        "What is missing from a thread",
        _gaps,
        "Drop the field, or score the threads that have it separately. Gaps that arise after labelling, as when "
        "false posts are deleted, will not be there in new posts.",
    ),
    # No model sees the collection: it is the cause of other shortcuts.
    _Shortcut(
        ("collection",),
        "The collection that a thread came from",
        _collections,
        "Whatever differs between the collections can pass for a sign of the label. Score each collection "
        "separately, or draw every label from each.",
        harm=INDIRECT,
    ),
    # A publisher's record is fair evidence, though it says nothing of a new publisher.
    _Shortcut(
        ("publisher",),
        "The publisher's identity",
        _publishers,
        "That is fair evidence if the same publishers will recur in use. If not, score unseen publishers separately.",
        harm=INDIRECT,
    ),
)


def probe_findings(audited: ThreadTable, probes: pd.DataFrame) -> Iterator[Finding]:
    found = [probe for probe in probes.to_dict("records") if probe["shortcut"]]
    for shortcut in _SHORTCUTS:
        if alike := [_finding(audited, shortcut, probe) for probe in found if probe["name"] in shortcut.probes]:
            yield max(alike, key=lambda each: each.weight)


def _finding(audited: ThreadTable, shortcut: _Shortcut, probe: dict[Any, Any]) -> Finding:
    lead = headway(probe["accuracy"], probe["chance"])
    # Worth less, as it raises a rare label's recall at some cost in accuracy.
    balanced_lead = headway(probe["balanced_accuracy"], probe["balanced_chance"]) / 2
    if lead >= balanced_lead:
        verb = "predicts"
        score = (
            f"{probe['accuracy']:.1%} of {probe['part']} right ({probe['low']:.0%} to {probe['high']:.0%}), "
            f"where the commonest label gets {probe['chance']:.1%}"
        )
    else:
        verb = "hints at"
        score = (
            f"{probe['balanced_accuracy']:.1%} of {probe['part']} right if all labels weigh the same, "
            f"where chance is {probe['balanced_chance']:.1%}"
        )
    evidence = (
        f"A model that sees only the {probe['title']} gets {score}. "
        f"Tried on the whole dataset, its lead is not luck (p = {probe['p_value']:.1g}). {shortcut.pattern(audited)}"
    )
    weight, title = shortcut.harm * max(lead, balanced_lead), f"{shortcut.seen} {verb} the label"
    return finding(shortcut.probes[0], weight, title, evidence.strip(), shortcut.advice)
