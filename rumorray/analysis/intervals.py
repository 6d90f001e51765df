"""How far a score can be trusted, given that the test posts come in a few events and training is random.

Events are resampled by leaving each out in turn. Unlike the percentile bootstrap, this jackknife still covers when
events are few and unequal. docs/statistics.md gives the method and its measured coverage.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.evaluation import metrics

LEVEL = 0.95
# With fewer events of equal weight, not even a clean sweep of them is significant in a sign test.
FEWEST_EVENTS = 6
_MOST_BLOCKS = 50  # of events, for a metric that must be computed anew without each


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float
    events: int  # a post without an event counts as one
    effective_events: float  # how many events of equal weight would tell as much

    @property
    def too_few(self) -> bool:
        """Whether there are too few events to tell. The bounds still hold, but are too wide to be of use."""
        return self.effective_events < FEWEST_EVENTS


@dataclass(frozen=True, eq=False)
class Resampled:
    """A score for each draw of the split and for each seed, and their mean with each event left out."""

    by_draw: Floats
    by_seed: Floats
    without_event: Floats  # or without each block of events
    events: int
    effective_events: float
    unmeasured: float  # the share of the score that belongs to classes with no test post

    @property
    def estimate(self) -> float:
        return float(self.by_draw.mean())

    def interval(self, level: float = LEVEL) -> Interval:
        """Wilson's interval, for the number of independent posts that would vary as much as these do."""
        score, events = self.estimate, self.effective_events
        low, high = 0.0, 1.0
        if len(self.without_event) > 1 and events:
            spreads = _spread_parts(self.by_seed, self.by_draw)
            variance, freedom = _satterthwaite(_event_part(self.without_event, events), *spreads)
            smoothed = (score * events + 0.5) / (events + 1)
            pull = float(stdtrit(freedom, (1 + level) / 2)) ** 2 * variance / (smoothed * (1 - smoothed))
            reach = math.sqrt(pull * score * (1 - score) + pull**2 / 4)
            low, high = ((score + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        low, high = max(min(low, score), 0.0), min(max(high, score) + self.unmeasured, 1.0)
        return Interval(score, low, high, self.events, events)


@dataclass(frozen=True)
class Difference(Interval):
    p_value: float  # two-sided, for no difference


class Scored(NamedTuple):
    """One draw's test posts, as the arguments of `resample`."""

    targets: Ints
    predicted: ArrayLike
    events: Ints


def interval(
    targets: Ints,
    predicted: ArrayLike,
    events: Ints | None,
    classes: int,
    metric: str = "accuracy",
    positive: int | None = None,
    level: float = LEVEL,
) -> Interval:
    """An interval for the mean score over seeds on new events like these. The arguments are those of `resample`."""
    return resample(targets, predicted, events, classes, metric, positive).interval(level)


def resample(
    targets: Ints,
    predicted: ArrayLike,
    events: Ints | None,
    classes: int,
    metric: str = "accuracy",
    positive: int | None = None,
) -> Resampled:
    """`predicted` holds class numbers, for one seed or in a row a seed. F1 is that of the class `positive`.

    For a metric that ranks posts, `predicted` holds that class's probabilities.
    `events` numbers each post's event, as `group_codes` does. With None, posts are resampled.
    """
    scored = Scored(targets, predicted, np.arange(len(targets)) if events is None else events)
    return resample_draws([scored], classes, metric, positive)


def resample_draws(draws: Sequence[Scored], classes: int, metric: str, positive: int | None) -> Resampled:
    """The mean score over several draws of a split. An event has one number in all, and is left out of all at once."""
    measure, known = metrics.find(metric), np.unique(np.concatenate([draw.events for draw in draws]))
    if not metrics.applies(metric, positive):
        raise ValueError(f"{measure.title} needs a positive class")
    numbered = (draw._replace(events=np.searchsorted(known, draw.events)) for draw in draws)
    by_seed, without_event, weights, unmeasured = zip(
        *(_of_draw(measure, draw, len(known), classes, positive) for draw in numbered), strict=True
    )
    seeds = min(map(len, by_seed))
    return Resampled(
        by_draw=np.array([each.mean() for each in by_seed]),
        by_seed=np.mean([each[:seeds] for each in by_seed], axis=0),
        without_event=np.mean(without_event, axis=0),
        events=len(known),
        effective_events=min(_effective_number(np.sum(weights, axis=0)), getattr(measure, "top", None) or math.inf),
        unmeasured=float(np.mean(unmeasured)),
    )


def difference(first: Resampled, second: Resampled, level: float = LEVEL, *, paired: bool = True) -> Difference:
    """The first score less the second. To be `paired`, both must be of the same posts in the same events."""
    gap, events = first.estimate - second.estimate, min(first.effective_events, second.effective_events)
    if min(first.events, second.events) < 2 or not events:
        return Difference(gap, -1.0, 1.0, first.events, events, 1.0)
    samples = [first.without_event - second.without_event] if paired else [first.without_event, second.without_event]
    draws = [first.by_draw - second.by_draw] if paired else [first.by_draw, second.by_draw]
    spreads = _spread_parts(first.by_seed, second.by_seed, *draws)
    variance, freedom = _satterthwaite(*(_event_part(each, events) for each in samples), *spreads)
    reach = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    p_value = 2 * float(stdtr(freedom, -abs(gap) / math.sqrt(variance)))
    return Difference(gap, max(gap - reach, -1.0), min(gap + reach, 1.0), first.events, events, p_value)


def _event_part(without_event: Floats, events: float) -> tuple[float, float]:
    """The jackknife's variance, and its degrees of freedom."""
    jackknife = (len(without_event) - 1) * float(without_event.var())
    # A few events can agree by luck, so the variance is at least what one dissenting event would bring.
    return max(jackknife, 0.5 / (events + 1) ** 2), max(min(events, len(without_event)) - 1, 1.0)


def _spread_parts(*samples: Floats) -> list[tuple[float, float]]:
    """The variance of each sample's mean, and its degrees of freedom."""
    return [(float(each.var(ddof=1)) / len(each), len(each) - 1) for each in samples if len(each) > 1]


def _satterthwaite(*parts: tuple[float, float]) -> tuple[float, float]:
    """The sum of some variances, and its degrees of freedom."""
    variance = sum(part for part, _ in parts)
    return variance, variance**2 / sum(part**2 / freedom for part, freedom in parts)


def _effective_number(weights: Ints | Floats) -> float:
    """Kish's, rounded so that equal weights give a whole number."""
    return round(float(weights.sum() ** 2 / (weights**2).sum()), 9) if weights.any() else 0.0


def _of_draw(
    metric: metrics.Metric, draw: Scored, count: int, classes: int, positive: int | None
) -> tuple[Floats, Floats, ArrayLike, float]:
    """Each seed's score, their mean without each event, each event's share of the score, and the unmeasured share."""
    if isinstance(metric, metrics.RankingMetric):
        relevant = draw.targets == positive
        shares = np.bincount(draw.events, relevant / max(relevant.sum(), 1), count)
        return *_leave_blocks_out(metric, relevant, np.atleast_2d(draw.predicted), draw.events, count), shares, 0.0
    support = np.bincount(draw.targets, minlength=classes)
    weights = 1.0 * metric.weight(support, np.arange(classes) == positive)
    weights /= weights.sum()
    shares = np.bincount(draw.events, weights[draw.targets] / support[draw.targets], count)
    return *_leave_events_out(metric, draw, count, classes, positive), shares, weights[support == 0].sum()


def _leave_blocks_out(
    metric: metrics.RankingMetric, relevant: Mask, scores: Floats, events: Ints, count: int
) -> tuple[Floats, Floats]:
    if scores.dtype.kind != "f":
        raise ValueError(f"{metric.title} takes the positive class's probabilities, not class numbers")
    rests = (events % _MOST_BLOCKS != block for block in range(min(count, _MOST_BLOCKS)))
    without = [np.mean([metric.of_ranking(relevant[rest], row[rest]) for row in scores]) for rest in rests]
    return np.array([metric.of_ranking(relevant, row) for row in scores]), np.array(without)


def _leave_events_out(
    metric: metrics.LabelMetric, draw: Scored, count: int, classes: int, positive: int | None
) -> tuple[Floats, Floats]:
    """Each seed's score, and the mean over seeds without each event.

    Leaving an event out changes only the classes that it has or is given, so the cost does not grow with their number.
    """

    def terms(counts: Floats, labels: Ints) -> Floats:
        """What some classes add to the numerator and the denominator of the weighted mean."""
        weights = 1.0 * metric.weight(counts[1], labels == positive)
        return np.stack([weights * metric.of_class(*counts), weights])

    targets, predicted, events = draw.targets, np.atleast_2d(draw.predicted), draw.events
    by_seed, without_event = [], np.zeros(count)
    for row in predicted:
        pairs, pair_of = np.unique(np.stack([targets, row]) * count + events, return_inverse=True)
        (label, event), (true, given) = np.divmod(pairs, count), pair_of.reshape(2, -1)
        counts = np.stack([np.bincount(each, minlength=len(pairs)) for each in (true[row == targets], true, given)])
        totals = np.stack([np.bincount(label, each, classes) for each in counts]).astype(float)
        whole = terms(totals, np.arange(classes))
        changes = terms(totals[:, label] - counts, label) - whole[:, label]
        above, below = whole.sum(axis=1)[:, None] + [np.bincount(event, each, count) for each in changes]
        by_seed.append(min(whole[0].sum() / whole[1].sum(), 1.0))
        without_event += metrics.ratio(above, below) / len(predicted)
    return np.array(by_seed), without_event
