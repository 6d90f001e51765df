"""Weighing and wording findings."""

from collections.abc import Iterable
from itertools import islice

from rumorray.analysis.audit.result import Finding, Severity

_HIGH, _MEDIUM = 0.2, 0.05
INDIRECT = 0.19  # scales the weight of what does not itself inflate a test score, so that it is never high
_LONGEST_QUOTE = 120


def finding(check: str, weight: float, title: str, evidence: str, advice: str) -> Finding:
    severity: Severity = "high" if weight >= _HIGH else "medium" if weight >= _MEDIUM else "low"
    return Finding(check=check, severity=severity, weight=weight, title=title, evidence=evidence, advice=advice)


def headway(score: float, chance: float) -> float:
    """How much of the way from chance to a perfect score."""
    return (score - chance) / (1 - chance) if chance < 1 else 0.0


def quoted(text: object) -> str:
    line = " ".join(str(text).split())
    return f'"{line}"' if len(line) <= _LONGEST_QUOTE else f'"{line[: _LONGEST_QUOTE - 3]}..."'


def first_few(items: Iterable[str], separator: str = "; ") -> str:
    return separator.join(islice(items, 3))
