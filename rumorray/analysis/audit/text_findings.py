"""Findings about keywords and doubtful labels."""

from collections.abc import Iterator

import pandas as pd

from rumorray.analysis.audit.keywords import Keywords
from rumorray.analysis.audit.result import Finding
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.analysis.audit.wording import INDIRECT, finding, first_few, quoted
from rumorray.wording import counted

# Short of these, a phrase is an ordinary sign of its label, which a model should learn.
_NEAR_CERTAIN, _LEAST_SHARE_OF_LABEL = 0.85, 0.1
_LEAST_SHARE_OF_THREADS = 0.01


def event_keyword_findings(audited: ThreadTable, telling: pd.DataFrame, *, events_leak: bool) -> Iterator[Finding]:
    share = telling["threads"].sum() / max(len(audited.labelled), 1)
    if share < _LEAST_SHARE_OF_THREADS:
        return
    examples = first_few(
        f"{quoted(row['keyword'])} is in {row['keyword_threads']:,} of the {row['threads']:,} threads of an event "
        f"labelled {quoted(row['label'])}"
        for row in telling.to_dict("records")
    )
    yield finding(
        "event_keywords",
        share * (0.5 if events_leak else INDIRECT),
        "Event keywords give away the label",
        f"{share:.0%} of the threads lie in {counted(len(telling), 'event')} with one label and a keyword: {examples}.",
        "This split rewards a model for learning them by heart. Use the `event` split."
        if events_leak
        else "This split keeps test events out of train, so it does not reward them. Never split this dataset by post.",
    )


def label_keyword_findings(keywords: Keywords, rows: pd.DataFrame) -> Iterator[Finding]:
    labelled = keywords.audited.labelled
    of_label = rows["with_label"] / rows["label"].map(labelled["label"].value_counts())
    strong = rows[(rows["lift"] >= _NEAR_CERTAIN) & (of_label >= _LEAST_SHARE_OF_LABEL)]
    if strong.empty:
        return
    share = keywords.threads_with(strong["phrase"].to_numpy()) / len(labelled)
    examples = first_few(
        f"{row['with_label']:,} of {row['threads']:,} threads with {quoted(row['keyword'])} are {quoted(row['label'])}"
        for row in strong.to_dict("records")
    )
    yield finding(
        "label_keywords",
        share,
        "Single phrases all but decide the label",
        f"{examples}. Such phrases are in {share:.0%} of the threads.",
        "If a phrase names a story, give its threads one event and split by event. If it is a search term or a "
        "source's signature, remove it from the text. If it is a true sign of the label, keep it.",
    )


def conflict_findings(audited: ThreadTable, conflicts: pd.DataFrame) -> Iterator[Finding]:
    for example in conflicts.sort_values("exact", ascending=False, kind="stable").head(1).to_dict("records"):
        yield finding(
            "conflicts",
            2 * len(conflicts) / max(len(audited.labelled), 2 * len(conflicts)),
            "Copies of a text have different labels",
            f"The label of {counted(len(conflicts), 'thread')} differs from that of a copy "
            f"({conflicts['exact'].sum():,} word for word). For example {example['id']} is {quoted(example['label'])} "
            f"and {example['other_id']} is {quoted(example['other_label'])}: {quoted(example['text'])}.",
            "Check the pairs in the `conflicts` table, and correct or drop those that do say the same.",
        )


def suspect_findings(audited: ThreadTable, suspects: pd.DataFrame) -> Iterator[Finding]:
    for example in suspects.head(1).to_dict("records"):
        yield finding(
            "suspects",
            len(suspects) / len(audited.labelled),
            "Some threads may have taken their label from the wrong event",
            f"Labels follow events, and {counted(len(suspects), 'thread')} had few words in common with the rest of "
            f"theirs. For example {example['id']}, {quoted(example['label'])} in {quoted(example['event'])}: "
            f"{quoted(example['text'])}.",
            "Read those in the `suspects` table. An unusual wording is enough to be listed.",
        )
