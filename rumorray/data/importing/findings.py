"""What an import has read so far, and what it has to tell the user."""

from dataclasses import dataclass, field

import pyarrow as pa

from rumorray.data.dataset import Metric
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.layout import Layout

_EXAMPLES = 5


@dataclass(frozen=True, eq=False)
class Findings:
    posts: pa.Table  # whole threads with unique ids, in any order
    layout: Layout = field(default_factory=Layout)  # with the type of every feature
    left_out: list[Reject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    export: ExportNote | None = None
    may_infer_events: bool = True
    metric: Metric = "accuracy"


def some(examples: list[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(examples) - _EXAMPLES
    return ", ".join(examples[:_EXAMPLES]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
