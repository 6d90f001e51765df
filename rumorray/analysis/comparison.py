"""Paired comparisons, corrected for their number, and the ranking that they support."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rumorray.analysis.intervals import LEVEL, Difference, difference
from rumorray.analysis.outcomes import Outcome
from rumorray.data.arrays import Floats

Verdict = Literal["higher", "lower", "no clear difference", "too few events", "too few seeds"]
Standing = Literal["best", "contender", "behind", "other data"]


@dataclass(frozen=True)
class Comparison:
    first: Outcome
    second: Outcome
    metric: str
    gap: Difference
    p_adjusted: float

    @property
    def verdict(self) -> Verdict:
        """Of the first against the second."""
        if self.gap.too_few:
            return "too few events"
        if self.p_adjusted >= 1 - LEVEL:
            return "no clear difference"
        # One seed cannot show how much of the gap is the luck of training.
        if min(self.first.cell["seeds"], self.second.cell["seeds"]) < 2:
            return "too few seeds"
        return "higher" if self.gap.estimate > 0 else "lower"


def holm(p_values: Floats) -> Floats:
    """Adjust so that the chance of any false finding among them all stays below the level that they are held to."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1.0)


def compare_pairs(pairs: Sequence[tuple[Outcome, Outcome]], metric: str | None = None) -> list[Comparison]:
    """One family of comparisons. The two of a pair were scored on the same posts."""
    metrics = [metric or first.metric for first, _ in pairs]
    gaps = [difference(a.resampled(each), b.resampled(each)) for (a, b), each in zip(pairs, metrics, strict=True)]
    adjusted = holm(np.array([gap.p_value for gap in gaps])).tolist()
    return [Comparison(*pair, each, gap, p) for pair, each, gap, p in zip(pairs, metrics, gaps, adjusted, strict=True)]


def standings(outcomes: Sequence[Outcome]) -> dict[Outcome, Standing]:
    """Models in one setting, highest score first. The top one is best only if it is shown to beat every other.

    A stale result from another version of the test posts cannot be paired, so it takes no part and comes last.
    """
    posts = min(outcomes, key=lambda outcome: bool(outcome.cell["stale"])).posts
    ranked = sorted(outcomes, key=lambda outcome: -outcome.score)
    top, *rivals = (outcome for outcome in ranked if outcome.posts == posts)
    beaten = [each.second for each in compare_pairs([(top, rival) for rival in rivals]) if each.verdict == "higher"]
    found: dict[Outcome, Standing] = {top: "best" if rivals and beaten == rivals else "contender"}
    found |= {rival: "behind" if rival in beaten else "contender" for rival in rivals}
    return found | {outcome: "other data" for outcome in ranked if outcome not in found}
