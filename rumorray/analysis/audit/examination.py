"""Running every check on a dataset."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from rumorray.analysis.audit import description, labelling, leak_findings, leaks, text_findings
from rumorray.analysis.audit.division import Division, divide
from rumorray.analysis.audit.keywords import Keywords
from rumorray.analysis.audit.probe_findings import probe_findings
from rumorray.analysis.audit.probes import probe_table
from rumorray.analysis.audit.result import Audit
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.analysis.audit.wording import quoted
from rumorray.analysis.intervals import FEWEST_EVENTS, interval
from rumorray.choices import SplitKind
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.wording import counted

_MOST_EVENTS, _MOST_ROWS = 100, 1_000


def examine(
    corpus: Corpus, info: DatasetInfo, split: SplitKind | None, split_seed: int, others: Mapping[str, pa.Array]
) -> Audit:
    """`others` holds the source texts of the datasets in which to look for copies."""
    audited, division = ThreadTable(corpus, info), divide(corpus, info, split, split_seed)
    probes = probe_table(audited, division)
    shared, duplicates = leaks.shared_events(audited, division), leaks.duplicates(audited, division)
    overlaps, conflicts = leaks.overlaps(audited, division, others), labelling.conflicts(audited)
    events, keywords = description.commonest_labels(audited, "event"), Keywords.of(audited)
    marked = keywords.of_events(events)
    telling, label_keywords = keywords.telling(marked), keywords.label_rows()
    suspects = labelling.suspects(audited, keywords.phrases, telling)
    leaked = shared["event"][(shared["part"] != "dev") & (shared["other_part"] == "train")]
    findings = [
        *probe_findings(audited, probes),
        *leak_findings.event_findings(audited, division, shared),
        *leak_findings.duplicate_findings(division, duplicates),
        *leak_findings.shift_findings(audited, division),
        *leak_findings.overlap_findings(audited, overlaps),
        *text_findings.event_keyword_findings(audited, telling, events_leak=bool(telling["event"].isin(leaked).any())),
        *text_findings.label_keyword_findings(keywords, label_keywords),
        *text_findings.conflict_findings(audited, conflicts),
        *text_findings.suspect_findings(audited, suspects),
    ]
    parts = {name: len(rows) for fold in division.folds[:1] for name, rows in fold.items()}
    return Audit(
        dataset=info.name,
        digest=info.digest,
        split=division.kind,
        split_seed=split_seed,
        findings=tuple(sorted(findings, key=lambda finding: -finding.weight)),
        notes=(*division.notes, *_limits(audited, division)),
        statistics=description.statistics(audited, events, parts),
        probes=probes,
        events=events.head(_MOST_EVENTS).join(marked[["keyword", "keyword_threads"]]).fillna({"keyword_threads": 0}),
        event_sizes=description.event_sizes(events),
        keywords=pd.concat([keywords.event_rows(telling), label_keywords]),
        collections=description.collections(audited),
        propagation=description.propagation(audited),
        tendencies=description.tendencies(audited),
        shared_events=shared.head(_MOST_ROWS),
        duplicates=duplicates.head(_MOST_ROWS),
        overlaps=overlaps,
        conflicts=conflicts.head(_MOST_ROWS),
        suspects=suspects.head(_MOST_ROWS),
    )


def _limits(audited: ThreadTable, division: Division) -> Iterator[str]:
    """What a reader might take to have been ruled out, and was not."""
    has_events = audited.threads["event"].notna().any()
    if not has_events:
        yield "There are no events, so threads count as independent, and a story in two parts shows only by its copies."
    if not (division.trials and division.is_probed):
        return
    part, scored = division.scored_part, np.concatenate([test for _, test in division.trials])
    targets, labels = audited.corpus.targets[scored], audited.corpus.labels
    size = interval(targets, targets, audited.events[scored], len(labels))
    if size.too_few:
        amount = counted(size.events, "event" if has_events else "thread")
        unequal = f", as good as {size.effective_events:.1f} of equal size" if size.events >= FEWEST_EVENTS else ""
        yield f"The {part} part has {amount}{unequal}: too few for any score on it to be firm."
    if absent := [quoted(labels[number]) for number in np.setdiff1d(np.arange(len(labels)), targets)]:
        yield f"The {part} part has no thread labelled {', '.join(absent)}."
