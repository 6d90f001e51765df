"""Simulated test sets whose true scores are known, for checking that intervals cover them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rumorray.evaluation import metrics


@dataclass(frozen=True)
class World:
    classes: int = 4
    purity: float = 1.0  # the share of posts that take their event's label
    size_spread: float = 1.0  # the deviation of log event size; None makes every post an event
    skill: float = 0.0  # the log-odds of a right answer in a middling event
    event_spread: float = 2.0  # how much that differs between events
    seed_spread: float = 0.3

    def draw(self, random, count, seeds=5):
        """Targets, the predictions of two models (the second a little worse), and events."""
        sizes = np.ones(count, int)
        if self.size_spread is not None:
            sizes = np.ceil(random.lognormal(1.7, self.size_spread, count)).astype(int)
        events = np.repeat(np.arange(count), sizes)
        own = random.integers(self.classes, size=len(events))
        targets = np.where(
            random.random(len(events)) < self.purity, random.integers(self.classes, size=count)[events], own
        )
        ease = random.normal(size=count)
        return targets, [self._predict(random, targets, events, ease, seeds, edge) for edge in (0, -0.5)], events

    def _predict(self, random, targets, events, ease, seeds, edge):
        by_event = self.event_spread * (0.8 * ease + 0.6 * random.normal(size=len(ease)))
        # With no seeds, each event has luck of its own, which averages over all seeds.
        luck = random.normal(size=(seeds, 1)) if seeds else random.normal(size=len(ease))[None, events]
        odds = self.skill + edge + by_event[events] + self.seed_spread * luck
        # Seeds mostly fail on the same posts, and an event's mistakes go to one class.
        chance = np.where(random.random(odds.shape) < 0.7, random.random(len(events)), random.random(odds.shape))
        mistaken = (targets + random.integers(1, self.classes, len(ease))[events]) % self.classes
        return np.where(chance < expit(odds), targets, mistaken)

    def truth(self):
        """Each metric for both models, from so many events that it is all but exact."""
        targets, models, _ = self.draw(np.random.default_rng(1), 100_000, seeds=0)
        counts = np.stack([metrics.confusion(targets, predicted[0], self.classes) for predicted in models])
        scores = {"accuracy": metrics.ACCURACY.of_confusion(counts), "macro_f1": metrics.MACRO_F1.of_confusion(counts)}
        return scores | ({"f1": metrics.F1.of_confusion(counts, 1)} if self.classes == 2 else {})


WORLDS = {
    "one label an event": World(),
    "strong model": World(skill=3.0),
    "very unequal events": World(classes=3, purity=0.7, size_spread=1.5, event_spread=1.0),
    "binary": World(classes=2, purity=0.5, skill=1.0, event_spread=1.0),
    "no events": World(classes=2, size_spread=None, skill=1.0, event_spread=0.0),
}
