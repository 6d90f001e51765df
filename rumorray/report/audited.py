"""Which audit belongs to which results."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from rumorray.analysis.audit.result import Audit
from rumorray.choices import SplitKind, TransferRule
from rumorray.experiment.pools import seeds_in


class AuditedSplit(NamedTuple):
    """The arguments of `rumorray.audit`."""

    dataset: str
    test_dataset: str
    split: SplitKind
    split_seed: int
    transfer_removes: TransferRule

    @classmethod
    def of(cls, cell: dict[Any, Any]) -> Self:
        """Of pooled draws, the first."""
        rule = json.loads(cell["overrides"]).get("transfer_removes", "stories")
        return cls(cell["dataset"], cell["test_dataset"], cell["split"], seeds_in(cell["split_seed"])[0], rule)


Audits = Mapping[AuditedSplit, Audit]
