"""What an import has read so far, and has to tell the user."""

from dataclasses import dataclass, field

import pyarrow as pa

from rumorray.data.importing.cells import Reject
from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.layout import Layout


@dataclass(frozen=True, eq=False)
class Findings:
    posts: pa.Table  # whole threads with unique ids, in any order
    layout: Layout = field(default_factory=Layout)  # with the type of every feature
    left_out: list[Reject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    export: ExportNote | None = None
    may_infer_events: bool = True
    metric: str = "accuracy"
