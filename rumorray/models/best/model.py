"""A member for each aspect of a thread, stacked on scores of threads that the members did not train on."""

from collections.abc import Callable, Iterable, Iterator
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
from rumorray.models.best.member import Member, Reading
from rumorray.models.best.readers import OF_REPLIES, Readers, texts_of
from rumorray.models.best.spec import Aspect, Recipe, StackSettings
from rumorray.models.best.stacking import Stacker
from rumorray.models.contract import Model
from rumorray.models.state import load_state, save_state
from rumorray.training.context import Context

if TYPE_CHECKING:  # a recipe without an encoder's layers does without torch
    from rumorray.models.encoder.frozen import FrozenEncoder

_FOLDS = 5
_ENOUGH_HELD_OUT = 4_000  # held-out threads, for the stacker's few numbers
_MINOR_PRIOR, _SHRUNK_PENALTY = 0.25, 3
# What a thread may lack. It is then judged by a stacker that never relied on it.
_OPTIONAL: tuple[tuple[Aspect, ...], ...] = (OF_REPLIES, ("features",))
_FIRST_MAX_TOKENS = {"full": 128, "fast": 64}  # of revision 1, whose saved models do not say


@dataclass(frozen=True, eq=False)
class Learned:
    readers: Readers
    experts: dict[Aspect, Member]  # saved models have these two names
    blends: list[Stacker]  # in the order of `_cases`
    max_tokens: int | None = None


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A member before it is fitted."""

    threads: Mask  # the training threads that it has read
    reading: Reading  # of those
    fit: Callable[[Floats], Member]  # on their sample weights


class Blended(Model[StackSettings]):
    learned: Learned
    encoder: "FrozenEncoder | None" = None

    @property
    def precision(self) -> str:
        return self.encoder.precision if self.encoder else "float32"

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        recipe, weights = self.settings.recipe(context.inputs["recipe"]), self._weights(train)
        readers, candidates = self._ridge_candidates(train, recipe, context)
        folds: Iterable[Mask] = _folds(train, np.random.default_rng(context.seed))
        if "tuned" in recipe.reads:
            candidates["tuned"] = self._tuned_candidate(train, readers, recipe, context)
            folds = [candidates["tuned"].threads]
        if not candidates:
            raise UserError(f"No training thread has what the model `reads`: {', '.join(recipe.reads)}.")
        rows, scores, trusts = _held_out_scores(list(candidates.values()), folds, weights / weights.mean())
        prior = np.where(np.isin(list(candidates), recipe.minor), _MINOR_PRIOR, 1.0)
        stackers = [
            Stacker.fit(scores[..., used], train.targets[rows], weights[rows], prior[used])
            for used, _ in _cases(list(candidates), trusts)
        ]
        members = {aspect: each.fit(weights[each.threads] / weights.mean()) for aspect, each in candidates.items()}
        self.learned = Learned(readers, members, stackers, recipe.backbone.max_tokens)
        self._held_out = train.targets[rows], self._stacked(scores, trusts)

    def out_of_fold(self) -> tuple[Ints, Floats]:
        return self._held_out

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        if not len(unlabelled):
            return np.empty((0, len(self.task.labels)))
        members = self.learned.experts
        readings = (self.learned.readers.read(unlabelled, aspect, self.encoder) for aspect in members)
        return self._stacked(*_scores(members.values(), readings))

    def save(self, folder: Path) -> None:
        save_state(self.learned, folder)
        if self.encoder:
            self.encoder.save(folder / "encoder")

    def load(self, folder: Path, device: str = "cpu") -> None:
        self.learned, settings = load_state(Learned, folder), self.settings
        if self.learned.experts.keys() & {"meaning", "tuned"}:
            from rumorray.models.encoder.frozen import FrozenEncoder

            max_tokens = self.learned.max_tokens or settings.max_tokens or _FIRST_MAX_TOKENS[settings.preset]
            self.encoder = FrozenEncoder.load(folder / "encoder", max_tokens, settings.precision, device)

    def _stacked(self, scores: Floats, trusts: Floats) -> Floats:
        probabilities, cases = np.empty(scores.shape[:2]), _cases(list(self.learned.experts), trusts)
        for stacker, (used, threads) in zip(self.learned.blends, cases, strict=True):
            probabilities[threads] = stacker.probabilities(scores[threads][..., used])
        return probabilities

    def _ridge_candidates(
        self, train: Corpus, recipe: Recipe, context: Context
    ) -> tuple[Readers, dict[Aspect, _Candidate]]:
        """For the aspects that the training threads have. What is read does not depend on the seed, and is kept."""
        everything = np.ones(len(train), dtype=bool)
        encoded = np.random.default_rng(0).permutation(len(train)) < self.settings.most_encoded
        if "meaning" in recipe.reads:
            from rumorray.models.encoder.frozen import FrozenEncoder

            self.encoder = FrozenEncoder.pretrained(recipe.backbone, self.settings.precision, context)

        def read() -> tuple[Readers, dict[Aspect, Reading]]:
            sample = train.where(encoded) if self.encoder else train
            vectors = self.encoder.embed(texts_of(sample, "meaning").posts) if self.encoder else None
            readers = Readers.learn(train, recipe, vectors, context)
            aspects = (each for each in recipe.reads if each != "tuned" and readers.can_read(train, each))
            return readers, {
                each: readers.read(sample if each == "meaning" else train, each, self.encoder) for each in aspects
            }

        identity = type(self), recipe, self.precision, self.settings.most_encoded, *context.inputs.items()
        readers, readings = train.cached(identity, read)
        candidates = {}
        for aspect, reading in readings.items():
            threads = encoded if aspect == "meaning" else everything
            penalty = self.settings.penalty * (_SHRUNK_PENALTY if aspect in recipe.shrunk else 1)
            fit = partial(Member.fit, reading, train.targets[threads], classes=len(self.task.labels), penalty=penalty)
            candidates[aspect] = _Candidate(threads, reading, fit)
        return readers, candidates

    def _tuned_candidate(self, train: Corpus, readers: Readers, recipe: Recipe, context: Context) -> _Candidate:
        """It trains once, without the threads that are set aside, and reads only those."""
        from rumorray.models.best import tuned

        are_aside = tuned.set_aside(train, context.seed, self.settings.most_encoded)
        parts = (each.where(~are_aside(each)) for each in (train, *train.related))
        label_sets = [(each, (weights := self._weights(each)) / weights.mean()) for each in parts if len(each)]
        aside = are_aside(train)
        if aside.all():
            raise UserError("There are too few training posts to fine-tune on. Read `meaning` in place of `tuned`.")
        self.encoder, head = tuned.fine_tuned(label_sets, self.settings, recipe.backbone, context)
        return _Candidate(aside, readers.read(train.where(aside), "tuned", self.encoder), lambda weights: head)

    def _weights(self, train: Corpus) -> Floats:
        """Posts from large events get lower sample weights, since they mostly retell one story."""
        stories = train.events * len(train.labels) + train.targets
        weights: Floats = np.bincount(stories)[stories] ** -self.settings.event_discount
        if self.settings.balance_classes:
            totals = np.bincount(train.targets, weights)
            weights *= totals[totals > 0].mean() / totals[train.targets]
        return weights


def _folds(train: Corpus, rng: np.random.Generator) -> Iterator[Mask]:
    """By event, unless there is only one."""
    groups: Ints = train.events if train.events.any() else np.arange(len(train))
    parts = stratified_group_split(groups, train.targets, [1] * min(_FOLDS, groups.max() + 1), rng)
    return (parts == number for number in np.unique(parts))


def _held_out_scores(
    candidates: list[_Candidate], folds: Iterable[Mask], weights: Floats
) -> tuple[Ints, Floats, Floats]:
    """Threads that every member has read, with their `_scores` from fits without their fold."""
    read_by_all, found = np.all([each.threads for each in candidates], axis=0), []
    for fold in folds:
        members = (each.fit(np.where(fold, 0, weights)[each.threads]) for each in candidates)
        readings = (each.reading.where((fold & read_by_all)[each.threads]) for each in candidates)
        found.append((np.flatnonzero(fold & read_by_all), *_scores(members, readings)))
        if sum(len(rows) for rows, *_ in found) >= _ENOUGH_HELD_OUT:
            break
    rows, scores, trusts = map(np.concatenate, zip(*found, strict=True))
    return rows, scores, trusts


def _scores(members: Iterable[Member], readings: Iterable[Reading]) -> tuple[Floats, Floats]:
    """Threads by labels by members, and the trust in each as threads by members."""
    scored = [(member.decision_function(each), each.trust) for member, each in zip(members, readings, strict=True)]
    return np.dstack([scores for scores, _ in scored]), np.column_stack([trust for _, trust in scored])


def _cases(aspects: list[Aspect], trusts: Floats) -> Iterator[tuple[Mask, Mask]]:
    """For each choice of the optional aspects, the members that take part and the threads that have just those."""
    groups = [within for group in _OPTIONAL if (within := np.isin(aspects, group)).any()]
    for choice in product((True, False), repeat=len(groups)):
        used, threads = np.ones(len(aspects), dtype=bool), np.ones(len(trusts), dtype=bool)
        for within, is_present in zip(groups, choice, strict=True):
            used[within] = is_present
            threads &= trusts[:, within].any(axis=1) == is_present
        yield used, threads
