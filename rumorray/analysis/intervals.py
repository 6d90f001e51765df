"""How far a score can be trusted, given that the test posts come in a few events and training is random.

Events are resampled by leaving each out in turn. Unlike the percentile bootstrap, this jackknife still covers when
events are few and unequal. docs/statistics.md gives the method and its measured coverage.
"""

import math
from dataclasses import dataclass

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
    """A score for each seed, and their mean with each event left out."""

    by_seed: Floats
    without_event: Floats  # or without each block of events
    events: int
    effective_events: float
    unmeasured: float  # the share of the score that belongs to classes with no test post

    @property
    def estimate(self) -> float:
        return float(self.by_seed.mean())

    def interval(self, level: float = LEVEL) -> Interval:
        """Wilson's interval, for the number of independent posts that would vary as much as these do."""
        score, events = self.estimate, self.effective_events
        low, high = 0.0, 1.0
        if len(self.without_event) > 1 and events:
            variance, freedom = _satterthwaite(_event_part(self.without_event, events), *_seed_parts(self))
            smoothed = (score * events + 0.5) / (events + 1)
            pull = float(stdtrit(freedom, (1 + level) / 2)) ** 2 * variance / (smoothed * (1 - smoothed))
            reach = math.sqrt(pull * score * (1 - score) + pull**2 / 4)
            low, high = ((score + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        low, high = max(min(low, score), 0.0), min(max(high, score) + self.unmeasured, 1.0)
        return Interval(score, low, high, self.events, events)


@dataclass(frozen=True)
class Difference(Interval):
    p_value: float  # two-sided, for no difference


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
    measure, by_row = metrics.find(metric), np.atleast_2d(predicted)
    events = np.arange(len(targets)) if events is None else np.unique(events, return_inverse=True)[1]
    if not metrics.applies(metric, positive):
        raise ValueError(f"{measure.title} needs a positive class")
    if isinstance(measure, metrics.RankingMetric):
        return _resample_ranking(measure, targets == positive, by_row, events)
    support = np.bincount(targets, minlength=classes)
    weights = 1.0 * measure.weight(support, np.arange(classes) == positive)
    by_seed, without_event = _leave_events_out(measure, targets, by_row, events, classes, positive)
    effective = _effective_number(np.bincount(events, weights[targets] / support[targets]))
    return Resampled(by_seed, without_event, len(without_event), effective, weights[support == 0].sum() / weights.sum())


def difference(first: Resampled, second: Resampled, level: float = LEVEL, *, paired: bool = True) -> Difference:
    """The first score less the second. To be `paired`, both must be of the same posts in the same events."""
    gap, events = first.estimate - second.estimate, min(first.effective_events, second.effective_events)
    if min(first.events, second.events) < 2 or not events:
        return Difference(gap, -1.0, 1.0, first.events, events, 1.0)
    samples = [first.without_event - second.without_event] if paired else [first.without_event, second.without_event]
    variance, freedom = _satterthwaite(*(_event_part(each, events) for each in samples), *_seed_parts(first, second))
    reach = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    p_value = 2 * float(stdtr(freedom, -abs(gap) / math.sqrt(variance)))
    return Difference(gap, max(gap - reach, -1.0), min(gap + reach, 1.0), first.events, events, p_value)


def _event_part(without_event: Floats, events: float) -> tuple[float, float]:
    """The jackknife's variance, and its degrees of freedom."""
    jackknife = (len(without_event) - 1) * float(without_event.var())
    # A few events can agree by luck, so the variance is at least what one dissenting event would bring.
    return max(jackknife, 0.5 / (events + 1) ** 2), max(min(events, len(without_event)) - 1, 1.0)


def _seed_parts(*models: Resampled) -> list[tuple[float, float]]:
    return [(each.var(ddof=1) / len(each), len(each) - 1) for model in models if len(each := model.by_seed) > 1]


def _satterthwaite(*parts: tuple[float, float]) -> tuple[float, float]:
    """The sum of some variances, and its degrees of freedom."""
    variance = sum(part for part, _ in parts)
    return variance, variance**2 / sum(part**2 / freedom for part, freedom in parts)


def _effective_number(weights: Ints | Floats) -> float:
    """Kish's, rounded so that equal weights give a whole number."""
    return round(float(weights.sum() ** 2 / (weights**2).sum()), 9) if weights.any() else 0.0


def _resample_ranking(metric: metrics.RankingMetric, relevant: Mask, scores: Floats, events: Ints) -> Resampled:
    if scores.dtype.kind != "f":
        raise ValueError(f"{metric.title} takes the positive class's probabilities, not class numbers")
    count, by_seed = int(events.max()) + 1, np.array([metric.of_ranking(relevant, row) for row in scores])
    rests = (events % _MOST_BLOCKS != block for block in range(min(count, _MOST_BLOCKS)))
    without = np.array([np.mean([metric.of_ranking(relevant[rest], row[rest]) for row in scores]) for rest in rests])
    effective = min(_effective_number(np.bincount(events, relevant)), metric.top or math.inf)
    return Resampled(by_seed, without, count, effective, 0.0)


def _leave_events_out(
    metric: metrics.LabelMetric, targets: Ints, predicted: Ints, events: Ints, classes: int, positive: int | None
) -> tuple[Floats, Floats]:
    """Each seed's score, and the mean over seeds without each event.

    Leaving an event out changes only the classes that it has or is given, so the cost does not grow with their number.
    """

    def terms(counts: Floats, labels: Ints) -> Floats:
        """What some classes add to the numerator and the denominator of the weighted mean."""
        weights = 1.0 * metric.weight(counts[1], labels == positive)
        return np.stack([weights * metric.of_class(*counts), weights])

    by_seed, without_event, count = [], np.zeros(events.max() + 1), int(events.max()) + 1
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
