"""Findings from the probes. Those that see the same thing make one finding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

from rumorray.analysis.audit.clues import missing, post_counts
from rumorray.analysis.audit.result import Finding
from rumorray.analysis.audit.subject import Subject
from rumorray.analysis.audit.wording import finding, first_few, quoted


@dataclass(frozen=True)
class _Shortcut:
    probes: tuple[str, ...]
    title: str
    pattern: Callable[[Subject], str]  # what in the data the probe is picking up
    advice: str
    harm: float = 1.0


def _extremes(subject: Subject, values: pd.Series, what: str, worded: Callable[[float], str]) -> str:
    medians = values.groupby(subject.threads["label"]).median().dropna()
    if medians.empty or worded(medians.min()) == worded(medians.max()):
        return ""
    low, high = (f"{worded(medians[label])} for {quoted(label)}" for label in (medians.idxmin(), medians.idxmax()))
    return f"The median {what} runs from {low} to {high}."


def _dates(subject: Subject) -> str:
    return _extremes(subject, subject.threads["date"], "date", lambda ms: str(pd.Timestamp(int(ms), unit="ms").date()))


def _post_counts(subject: Subject) -> str:
    return _extremes(subject, post_counts(subject.threads["publisher"]), "number of posts", "{:,.0f}".format)


def _spread(subject: Subject) -> str:
    counts = _extremes(subject, subject.threads["interactions"], "number of interactions", "{:,.0f}".format)
    return f"{counts} {_extremes(subject, subject.threads['hours'], 'time range', '{:,.1f} hours'.format)}".strip()


def _publishers(subject: Subject) -> str:
    labels = subject.labelled.groupby("publisher")["label"].agg(["size", "nunique"])
    loyal = labels["nunique"][labels["size"] > 1] == 1
    return f"Of the {len(loyal):,} publishers with several threads, {loyal.sum():,} keep to one label."


def _collections(subject: Subject) -> str:
    counts = subject.labelled.groupby(["collection", "label"]).size().rename("threads").reset_index()
    counts["total"] = counts.groupby("collection")["threads"].transform("sum")
    purest = counts.assign(purity=counts["threads"] / counts["total"]).nlargest(2, ["purity", "threads"])
    examples = first_few(
        f"of {row['total']:,} from {quoted(row['collection'])}, {row['threads']:,} are {quoted(row['label'])}"
        for row in purest.to_dict("records")
    )
    return f"Among the threads: {examples}." if examples else ""


def _gaps(subject: Subject) -> str:
    shares = missing(subject).groupby(subject.threads["label"]).mean()
    column = shares[(shares.max() - shares.min()).idxmax()]
    most, least = (f"{column[label]:.0%} of {quoted(label)}" for label in (column.idxmax(), column.idxmin()))
    return f"The {column.name} is missing for {most} threads and {least} ones."


_SHORTCUTS = (
    _Shortcut(
        ("date",),
        "The date alone predicts the label",
        _dates,
        "Keep times and tweet ids out of a model's input. Words date a post too, so also test on another dataset, "
        "and collect every label over the same period.",
    ),
    _Shortcut(
        ("publisher_post_count",),
        "The publisher's number of posts predicts the label",
        _post_counts,
        "A model that pools a publisher's test posts can count them. Score it with `history: [prior]`, and sample "
        "publishers in the same way for every label.",
    ),
    _Shortcut(
        ("propagation", "interaction_count", "time_range"),
        "How far or how long a thread spread predicts its label",
        _spread,
        "Credit a tree, graph or temporal model only with what it gains over this probe, and gather the reactions "
        "to every label in the same way.",
    ),
    _Shortcut(
        ("missing",),
        "What is missing from a thread predicts its label",
        _gaps,
        "Drop the field, or score the threads that have it separately. Gaps that arise after labelling, as when "
        "false posts are deleted, will not be there in new posts.",
    ),
    # No model sees the collection: it is the cause of other shortcuts.
    _Shortcut(
        ("collection",),
        "The labels come from different collections",
        _collections,
        "Whatever differs between the collections can pass for a sign of the label. Score each collection "
        "separately, or draw every label from each.",
        harm=0.19,
    ),
    # A publisher's record is fair evidence, though it says nothing of a new publisher.
    _Shortcut(
        ("publisher",),
        "The publisher's identity predicts the label",
        _publishers,
        "That is fair evidence if the same publishers will recur in use. If not, score unseen publishers separately.",
        harm=0.19,
    ),
)


def probe_findings(subject: Subject, probes: pd.DataFrame) -> Iterator[Finding]:
    if probes.empty:
        return
    leads = probes[probes["shortcut"]].assign(
        plain=lambda probe: (probe["accuracy"] - probe["chance"]) / (1 - probe["chance"]),
        balanced=lambda probe: (probe["balanced_accuracy"] - probe["balanced_chance"]) / (1 - probe["balanced_chance"]),
        lead=lambda probe: probe[["plain", "balanced"]].max(axis=1),
    )
    for shortcut in _SHORTCUTS:
        for probe in leads[leads["name"].isin(shortcut.probes)].nlargest(1, "lead").to_dict("records"):
            score = (
                f"A model that sees only the {probe['title']} gets {probe['accuracy']:.1%} of {probe['part']} right "
                f"({probe['low']:.0%} to {probe['high']:.0%}), where the commonest label gets {probe['chance']:.1%}."
            )
            if probe["plain"] < probe["balanced"] / 2:
                score += (
                    f" With all labels weighing the same, it gets {probe['balanced_accuracy']:.1%}, "
                    f"where chance is {probe['balanced_chance']:.1%}."
                )
            luck = f"Across the whole dataset, such a lead is not luck (p = {probe['p_value']:.1g})."
            evidence = f"{score} {luck} {shortcut.pattern(subject)}".strip()
            yield finding(shortcut.probes[0], shortcut.harm * probe["lead"], shortcut.title, evidence, shortcut.advice)
