"""Ridge regressions on a thread's aspects, stacked. Nothing here reads an id, a date, an account or the reposts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.data.corpus import Corpus
from rumorray.data.stratified import stratified_group_split
from rumorray.errors import UserError
from rumorray.models.best import stance
from rumorray.models.best.features import Features
from rumorray.models.best.landmarks import Landmarks
from rumorray.models.best.member import Member, Reading
from rumorray.models.best.spec import Aspect, StackSettings
from rumorray.models.best.stacking import Stacker
from rumorray.models.best.terms import Counter, Terms, count_runs, count_words
from rumorray.models.best.texts import Texts
from rumorray.models.contract import Model
from rumorray.models.state import load_state, save_state
from rumorray.training.context import Context

if TYPE_CHECKING:
    from rumorray.models.encoder.frozen import FrozenEncoder

_FOLDS = 5
_ENOUGH_HELD_OUT = 4_000  # held-out threads, for the stacker's few numbers
_MINOR_PRIOR = 0.25
_USUAL_REPLIES = 2  # that a thread is taken to have besides its own, so that one reply does not decide
_COUNTERS: dict[Aspect, Counter] = {"words": count_words, "spelling": count_runs, "reply_words": count_words}
_OF_REPLIES: tuple[Aspect, ...] = ("reply_words", "stance")
# What a thread may lack. It is then judged by a stacker that never relied on it.
_OPTIONAL: tuple[tuple[Aspect, ...], ...] = (_OF_REPLIES, ("features",))


@dataclass(frozen=True, eq=False)
class Readers:
    """What is learned from the training threads before their labels."""

    terms: dict[Aspect, Terms]
    features: Features | None
    landmarks: Landmarks | None


@dataclass(frozen=True, eq=False)
class Learned:
    readers: Readers
    experts: dict[Aspect, Member]  # saved models have these two names
    blends: list[Stacker]  # in the order of `_cases`


class Blended(Model[StackSettings]):
    learned: Learned
    encoder: "FrozenEncoder | None" = None

    @property
    def precision(self) -> str:
        return self.encoder.precision if self.encoder else "float32"

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        if backbone := self.settings.backbone:
            from rumorray.models.encoder.frozen import FrozenEncoder  # a recipe without one does without torch

            self.encoder = FrozenEncoder.pretrained(backbone, self.settings.precision, context)
        identity = type(self), self.settings.aspects, self.settings.preset, backbone, self.precision
        readers, readings = train.cached((*identity, *context.inputs.items()), lambda: self._learn_to_read(train))
        if not readings:
            raise UserError(f"No training thread has what the model `reads`: {', '.join(self.settings.aspects)}.")
        weights, targets, classes = self._weights(train), train.targets, len(self.task.labels)
        fit = partial(Member.fit, classes=classes, penalty=self.settings.penalty)
        scores, covered = np.zeros((len(train), classes, len(readings))), np.zeros(len(train), dtype=bool)
        for held_out in _folds(train, np.random.default_rng(context.seed)):
            for place, reading in enumerate(readings.values()):
                member = fit(reading, targets, np.where(held_out, 0, weights / weights.mean()))
                scores[held_out, :, place] = member.decision_function(reading.where(held_out))
            covered |= held_out
            if covered.sum() >= _ENOUGH_HELD_OUT:
                break
        prior = np.where(np.isin(list(readings), self.settings.usual.minor), _MINOR_PRIOR, 1.0)
        stackers = [
            Stacker.fit(scores[covered][..., used], targets[covered], weights[covered], prior[used])
            for used, _ in _cases(readings)
        ]
        members = {aspect: fit(reading, targets, weights / weights.mean()) for aspect, reading in readings.items()}
        self.learned = Learned(readers, members, stackers)
        self._held_out = targets[covered], self._stacked(scores, readings)[covered]

    def out_of_fold(self) -> tuple[Ints, Floats]:
        return self._held_out

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        if not len(unlabelled):
            return np.empty((0, len(self.task.labels)))
        members = self.learned.experts
        readings = self._read(unlabelled, self.learned.readers, list(members))
        scores = np.dstack([members[aspect].decision_function(each) for aspect, each in readings.items()])
        return self._stacked(scores, readings)

    def _stacked(self, scores: Floats, readings: dict[Aspect, Reading]) -> Floats:
        probabilities = np.empty(scores.shape[:2])
        for stacker, (used, threads) in zip(self.learned.blends, _cases(readings), strict=True):
            probabilities[threads] = stacker.probabilities(scores[threads][..., used])
        return probabilities

    def save(self, folder: Path) -> None:
        save_state(self.learned, folder)
        if self.encoder:
            self.encoder.save(folder / "encoder")

    def load(self, folder: Path, device: str = "cpu") -> None:
        self.learned = load_state(Learned, folder)
        if backbone := self.settings.backbone:
            from rumorray.models.encoder.frozen import FrozenEncoder

            self.encoder = FrozenEncoder.load(folder / "encoder", backbone, self.settings.precision, device)

    def _learn_to_read(self, train: Corpus) -> tuple[Readers, dict[Aspect, Reading]]:
        """Only the aspects that the training threads have."""
        wanted = self.settings.aspects
        features = Features.learn(train) if "features" in wanted else None
        present = {"meaning": self.encoder, "features": features}
        aspects = [each for each in wanted if present.get(each, True) and len(_texts(train, each).posts)]
        terms = {each: Terms.learn(_texts(train, each), _COUNTERS[each]) for each in aspects if each in _COUNTERS}
        landmarks = Landmarks.learn(self._vectors(train), self.settings.usual.landmarks) if self.encoder else None
        readers = Readers(terms, features, landmarks)
        return readers, self._read(train, readers, aspects)

    def _read(self, threads: Corpus, readers: Readers, aspects: list[Aspect]) -> dict[Aspect, Reading]:
        return {aspect: self._reading(threads, readers, aspect) for aspect in aspects}

    def _reading(self, threads: Corpus, readers: Readers, aspect: Aspect) -> Reading:
        texts = _texts(threads, aspect)
        trust = texts.counts / (texts.counts + _USUAL_REPLIES * (aspect in _OF_REPLIES))
        if aspect in readers.terms:
            return Reading(readers.terms[aspect].weigh(texts, _COUNTERS[aspect]), trust)
        if aspect == "stance":
            return Reading(stance.cue_shares(texts), trust, is_scaled=False)
        if aspect == "features" and readers.features:
            rows, has_any = readers.features.read(threads)
            return Reading(rows, trust * has_any, is_scaled=False)
        assert readers.landmarks
        return Reading(readers.landmarks.rows(self._vectors(threads)), trust)

    def _vectors(self, threads: Corpus) -> Floats:
        assert self.encoder
        return self.encoder.embed(_texts(threads, "meaning").posts)

    def _weights(self, train: Corpus) -> Floats:
        """Posts from large events get lower sample weights, since they mostly retell one story."""
        stories = train.events * len(self.task.labels) + train.targets
        weights: Floats = np.bincount(stories)[stories] ** -self.settings.event_discount
        if self.settings.balance_classes:
            totals = np.bincount(train.targets, weights)
            weights *= totals[totals > 0].mean() / totals[train.targets]
        return weights


def _texts(threads: Corpus, aspect: Aspect) -> Texts:
    read = Texts.of_replies if aspect in _OF_REPLIES else Texts.of_sources
    return threads.cached(read, lambda: read(threads))


def _folds(train: Corpus, rng: np.random.Generator) -> Iterator[Mask]:
    """By event, unless there is only one."""
    groups: Ints = train.events if train.events.any() else np.arange(len(train))
    parts = stratified_group_split(groups, train.targets, [1] * min(_FOLDS, groups.max() + 1), rng)
    return (parts == number for number in np.unique(parts))


def _cases(readings: dict[Aspect, Reading]) -> Iterator[tuple[Mask, Mask]]:
    """For each choice of the optional aspects, the members that take part and the threads that have just those."""
    trusts = np.column_stack([each.trust for each in readings.values()])
    groups = [within for group in _OPTIONAL if (within := np.isin(list(readings), group)).any()]
    for choice in product((True, False), repeat=len(groups)):
        used, threads = np.ones(len(readings), dtype=bool), np.ones(len(trusts), dtype=bool)
        for within, is_present in zip(groups, choice, strict=True):
            used[within] = is_present
            threads &= trusts[:, within].any(axis=1) == is_present
        yield used, threads
