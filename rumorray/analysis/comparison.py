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
    p_adjusted: float  # NaN where no test can be made

    @property
    def verdict(self) -> Verdict:
        """Of the first against the second."""
        if obstacle := _obstacle(self.first, self.second, self.gap):
            return obstacle
        if self.p_adjusted >= 1 - LEVEL:
            return "no clear difference"
        return "higher" if self.gap.estimate > 0 else "lower"


def holm(p_values: Floats) -> Floats:
    """Adjust so that the chance of any false finding among them all stays below the level that they are held to."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1.0)


def compare_pairs(
    pairs: Sequence[tuple[Outcome, Outcome]], metric: str | None = None, *, by_event: bool = True
) -> list[Comparison]:
    """One family of comparisons. The two of a pair were scored on the same posts.

    Unless `by_event`, the tests are over seeds and posts, and hold only for the events that were tested on.
    """
    metrics = [metric or first.metric for first, _ in pairs]
    gaps = [
        difference(a.resampled(each, by_event=by_event), b.resampled(each, by_event=by_event))
        for (a, b), each in zip(pairs, metrics, strict=True)
    ]
    # Rows that repeat a computation, as for a history that both models ignore, are one test.
    tests = [(a.cell["version"], b.cell["version"], gap) for (a, b), gap in zip(pairs, gaps, strict=True)]
    made = list(dict.fromkeys(test for pair, test in zip(pairs, tests, strict=True) if not _obstacle(*pair, test[2])))
    adjusted = dict(zip(made, holm(np.array([gap.p_value for *_, gap in made])).tolist(), strict=True))
    return [
        Comparison(*pair, each, test[2], adjusted.get(test, np.nan))
        for pair, each, test in zip(pairs, metrics, tests, strict=True)
    ]


def _obstacle(first: Outcome, second: Outcome, gap: Difference) -> Verdict | None:
    """Why no test can be made. One seed cannot show how much of a gap is the luck of training."""
    if gap.too_few:
        return "too few events"
    return "too few seeds" if min(len(first.predicted), len(second.predicted)) < 2 else None


def standings(outcomes: Sequence[Outcome], *, by_event: bool = True) -> dict[Outcome, Standing]:
    """Models in one setting, highest score first. The top one is best only if it is shown to beat every other.

    A stale result from another version of the test posts cannot be paired, so it takes no part and comes last.
    """
    posts = min(outcomes, key=lambda outcome: bool(outcome.cell["stale"])).posts
    ranked = sorted(outcomes, key=lambda outcome: -outcome.score)
    top, *rivals = (outcome for outcome in ranked if outcome.posts == posts)
    tests = compare_pairs([(top, rival) for rival in rivals], by_event=by_event)
    beaten = [each.second for each in tests if each.verdict == "higher"]
    found: dict[Outcome, Standing] = {top: "best" if rivals and beaten == rivals else "contender"}
    found |= {rival: "behind" if rival in beaten else "contender" for rival in rivals}
    return found | {outcome: "other data" for outcome in ranked if outcome not in found}
