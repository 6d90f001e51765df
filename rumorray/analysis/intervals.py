"""How far a score can be trusted, given that the test posts come in a few events and training is random.

Events are resampled by leaving each out in turn. Unlike the percentile bootstrap, this jackknife still covers when
events are few and unequal. docs/statistics.md gives the method and its measured coverage.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from rumorray.choices import Metric
from rumorray.data.arrays import Floats, Ints

LEVEL = 0.95
# With fewer events of equal weight, not even a clean sweep of them is significant in a sign test.
FEWEST_EVENTS = 6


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
    without_event: Floats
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
            variance, freedom = _uncertainty(self.without_event, events, self.by_seed)
            smoothed = (score * events + 0.5) / (events + 1)
            pull = float(stdtrit(freedom, (1 + level) / 2)) ** 2 * variance / (smoothed * (1 - smoothed))
            reach = math.sqrt(pull * score * (1 - score) + pull**2 / 4)
            low, high = ((score + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        low, high = max(min(low, score), 0.0), min(max(high, score) + self.unmeasured, 1.0)
        return Interval(score, low, high, len(self.without_event), events)


@dataclass(frozen=True)
class Difference(Interval):
    p_value: float  # two-sided, for no difference


def interval(
    targets: Ints,
    predicted: Ints,
    events: Ints | None,
    classes: int,
    metric: Metric = "accuracy",
    positive: int | None = None,
    level: float = LEVEL,
) -> Interval:
    """An interval for the mean score over seeds on new events like these. The arguments are those of `resample`."""
    return resample(targets, predicted, events, classes, metric, positive).interval(level)


def resample(
    targets: Ints,
    predicted: Ints,
    events: Ints | None,
    classes: int,
    metric: Metric = "accuracy",
    positive: int | None = None,
) -> Resampled:
    """`predicted` holds class numbers, for one seed or in a row a seed. F1 is that of the class `positive`.

    `events` numbers each post's event, as `group_codes` does. With None, posts are resampled.
    """
    predicted = np.atleast_2d(predicted)
    events = np.arange(len(targets)) if events is None else np.unique(events, return_inverse=True)[1]
    if metric == "accuracy":
        right, sizes = predicted == targets, np.bincount(events)
        hits = np.bincount(events, right.mean(axis=0))
        without_event = (hits.sum() - hits) / np.maximum(len(targets) - sizes, 1)
        return Resampled(right.mean(axis=1), without_event, _effective_number(sizes), 0.0)
    if metric == "f1" and positive is None:
        raise ValueError("F1 needs a positive class")
    shares = np.full(classes, 1 / classes) if metric == "macro_f1" else 1.0 * (np.arange(classes) == positive)
    support = np.bincount(targets, minlength=classes)
    weights = np.bincount(events, shares[targets] / support[targets])
    by_seed, without_event = _weighted_f1(targets, predicted, events, shares)
    return Resampled(by_seed, without_event, _effective_number(weights), float(shares[support == 0].sum()))


def difference(first: Resampled, second: Resampled, level: float = LEVEL) -> Difference:
    """The first score less the second. Both must be of the same posts in the same events, which pairs them."""
    gap, events = first.estimate - second.estimate, first.effective_events
    without_event = first.without_event - second.without_event
    if len(without_event) < 2 or not events:
        return Difference(gap, -1.0, 1.0, len(without_event), events, 1.0)
    variance, freedom = _uncertainty(without_event, events, first.by_seed, second.by_seed)
    reach = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    p_value = 2 * float(stdtr(freedom, -abs(gap) / math.sqrt(variance)))
    return Difference(gap, max(gap - reach, -1.0), min(gap + reach, 1.0), len(without_event), events, p_value)


def _uncertainty(without_event: Floats, events: float, *by_seed: Floats) -> tuple[float, float]:
    """The variance from events and from each model's seeds, and Satterthwaite's degrees of freedom for it."""
    jackknife = (len(without_event) - 1) * float(without_event.var())
    # A few events can agree by luck, so the variance is at least what one dissenting event would bring.
    parts = [(max(jackknife, 0.5 / (events + 1) ** 2), max(events - 1, 1.0))]
    parts += [(float(scores.var(ddof=1)) / len(scores), len(scores) - 1) for scores in by_seed if len(scores) > 1]
    variance = sum(part for part, _ in parts)
    return variance, variance**2 / sum(part**2 / freedom for part, freedom in parts)


def _effective_number(weights: Ints | Floats) -> float:
    """Kish's, rounded so that equal weights give a whole number."""
    return round(float(weights.sum() ** 2 / (weights**2).sum()), 9) if weights.any() else 0.0


def _weighted_f1(targets: Ints, predicted: Ints, events: Ints, shares: Floats) -> tuple[Floats, Floats]:
    """Each seed's sum of the classes' F1 by `shares`, and the mean of those sums without each event.

    Leaving an event out changes only the classes that it has or is given, so the cost does not grow with their number.
    """
    seeds, classes, count = len(predicted), len(shares), int(events.max()) + 1
    # A post counts towards its true class and its predicted class: twice a hit, if they are one.
    mentioned = np.stack(np.broadcast_arrays(targets, predicted)) + classes * np.arange(seeds)[:, None]
    places, mention_place = np.unique((mentioned * count + events).ravel(), return_inverse=True)
    seed_class, event = np.divmod(places, count)
    hits = np.bincount(mention_place, np.tile((predicted == targets).ravel(), 2))
    mentions = np.bincount(mention_place)
    all_hits, all_mentions = (np.bincount(seed_class, counts, seeds * classes) for counts in (hits, mentions))
    f1 = all_hits / np.maximum(all_mentions, 1)
    f1_without = (all_hits[seed_class] - hits) / np.maximum(all_mentions[seed_class] - mentions, 1)
    changes = np.bincount(event, (f1_without - f1[seed_class]) * shares[seed_class % classes], count)
    by_seed = np.minimum(f1.reshape(seeds, classes) @ shares, 1.0)
    return by_seed, by_seed.mean() + changes / seeds
