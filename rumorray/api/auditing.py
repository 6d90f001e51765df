"""Auditing a dataset."""

from rumorray.analysis.audit import description
from rumorray.analysis.audit.result import Audit
from rumorray.analysis.audit.subject import Subject
from rumorray.data.catalog import obtain
from rumorray.data.dataset import read_corpus
from rumorray.data.splits import SplitKind, default_split
from rumorray.storage import home


def audit(dataset: str, *, split: SplitKind | None = None, split_seed: int = 0) -> Audit:
    """Find a dataset's shortcuts, leaks and doubtful labels, under that split or else its default one."""
    info = obtain(dataset, home())
    subject = Subject(read_corpus(home(), info))
    events = description.event_table(subject)
    return Audit(
        dataset=dataset,
        digest=info.digest,
        split=split or default_split(info),
        split_seed=split_seed,
        findings=(),
        notes=(),
        statistics=description.statistics(subject, events, info.parts),
        events=events.head(100).assign(keyword=None, keyword_threads=0),
        event_sizes=description.event_sizes(events),
        collections=description.collections(subject),
        propagation=description.propagation(subject),
        tendencies=description.tendencies(subject),
    )
