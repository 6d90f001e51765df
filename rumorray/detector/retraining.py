"""Before `train` replaces a model: the new one must beat guessing, and not be clearly worse on the same posts."""

import logging
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from rumorray.analysis.intervals import difference
from rumorray.choices import SplitKind
from rumorray.data.arrays import Mask
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, versions
from rumorray.data.splits import Fold, split
from rumorray.detector.exposure import Exposure
from rumorray.detector.features import with_features
from rumorray.detector.folder import unchanging
from rumorray.detector.held_out import HeldOut, resampled
from rumorray.detector.manifest import Manifest
from rumorray.detector.saved import SavedModel, trusted_manifest
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.evaluation.predictions import Predictions, predict
from rumorray.models.contract import Task
from rumorray.storage import home
from rumorray.wording import counted, some

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

FEWEST_POSTS, LEAST_LOSS = 30, 0.01


class NotReplacedError(UserError):
    """The saved model stays, since the new one was not shown to be fit for its place."""

    scores: "pd.DataFrame"  # the new one's


@dataclass(frozen=True)
class Incumbent:
    """The model that a folder holds."""

    folder: Path
    manifest: Manifest
    exposure: Exposure | None

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """None if there is no model, or only a damaged one. None of its code runs."""
        try:
            with unchanging(folder):
                manifest = trusted_manifest(folder, trust_code=True)
                exposure = Exposure.read(folder)
        except UserError:
            return None
        return cls(folder, manifest, exposure or _reconstructed(manifest))

    def continued(self, corpus: Corpus, info: DatasetInfo, kind: SplitKind, seed: int) -> Fold | None:
        """Its own drawn split, grown with the dataset, if that is the one asked for."""
        is_same = (info.name, kind, seed) == (self.manifest.dataset.name, self.manifest.split, self.manifest.split_seed)
        if not (is_same and self.exposure and kind in ("event", "mixed")):
            return None
        fold = self.exposure.continued(corpus, by_event=kind == "event")
        if fold and info.digest != self.manifest.dataset.digest:
            log.info("The threads keep the parts that they had for the model in %s.", self.folder)
        return fold

    def objections(self, new: HeldOut, task: Task, own_metric: str, gpu: bool | None) -> list[str]:
        """To its giving way to the new model. A comparison that cannot be made is one."""
        before = self.manifest
        if not set(before.labels) <= set(task.labels) or before.positive not in (None, task.positive):
            return [f"it cannot be compared with the saved one, which has the labels {some(before.labels)}"]
        if not self.exposure:
            return [f"it cannot be compared with the saved one, whose version of {before.dataset.name} is not stored"]
        theirs, is_fair = self._answers(self.exposure, new, task, gpu)
        subject = f"{counted(int(is_fair.sum()), 'held-out post')} that neither model has learned from"
        if is_fair.sum() < FEWEST_POSTS:
            return [f"a comparison with the saved one takes {FEWEST_POSTS} posts, and there are only {subject}"]
        log.info("On the %s:", subject)
        found = []
        for name in dict.fromkeys((own_metric, "macro_f1", *["average_precision"] * task.is_binary)):
            now, then = (resampled(_where(each, is_fair), name, task) for each in (new.predictions, theirs))
            gap, title = difference(now, then), metrics.find(name).title
            change = (
                f"{100 * gap.estimate:+z.1f}, with a 95% interval of {100 * gap.low:+z.1f} to {100 * gap.high:+z.1f}"
            )
            log.info("  %s was %.1f and is %.1f (%s)", title, 100 * then.estimate, 100 * now.estimate, change)
            if gap.high < 0 and gap.estimate <= -LEAST_LOSS:
                found.append(f"its {title} is clearly worse, by {-100 * gap.estimate:.1f} points")
        return found

    def _answers(self, exposure: Exposure, new: HeldOut, task: Task, gpu: bool | None) -> tuple[Predictions, Mask]:
        """In the new task's classes, and for which threads it has a fair one."""
        classes = np.array([task.labels.index(label) for label in self.manifest.labels])
        predicted, probabilities = np.zeros(len(new.threads), int), np.zeros((len(new.threads), len(task.labels)))
        rows = exposure.answers_for(new.threads)
        is_fair, is_fresh = rows >= 0, (rows < 0) & ~exposure.has_learned(new.threads)
        predicted[is_fair] = classes[exposure.predicted[rows[is_fair]]]
        probabilities[np.ix_(is_fair, classes)] = exposure.probabilities[rows[is_fair]]
        if is_fresh.any() and (fresh := self._predict(new.threads.where(is_fresh), gpu)):
            predicted[is_fresh], probabilities[np.ix_(is_fresh, classes)] = (
                classes[fresh.predicted],
                fresh.probabilities,
            )
            is_fair |= is_fresh
        return replace(new.predictions, predicted=predicted, probabilities=probabilities), is_fair

    def _predict(self, threads: Corpus, gpu: bool | None) -> Predictions | None:
        if ":" in self.manifest.model:
            log.info("The saved model's code is not run, so only the answers that it saved are compared.")
            return None
        try:
            with unchanging(self.folder):
                saved = SavedModel.load(self.folder, trusted_manifest(self.folder, trust_code=False), gpu)
            posts = with_features(threads.posts, self.manifest.features)
            return predict(saved.model, saved.manifest.threshold, replace(threads, posts=posts))
        except UserError as error:
            log.warning("The saved model cannot score the new threads. %s", error)
            return None


def like_guessing(new: HeldOut, task: Task) -> list[str]:
    """The objection, if there is one. No guess that ignores the posts can expect a macro-F1 above 1 / classes."""
    found, chance = resampled(new.predictions, "macro_f1", task).interval(), 1 / len(task.labels)
    if found.low > chance:
        return []
    return [
        f"it has not been shown to beat guessing: on {counted(len(new.threads), 'held-out post')} its macro-F1 may be "
        f"as low as {100 * found.low:.1f}, and a guess can reach {100 * chance:.1f}"
    ]


def check_replacement(
    folder: Path, new: HeldOut, task: Task, own_metric: str, gpu: bool | None, *, force: bool, scores: "pd.DataFrame"
) -> None:
    incumbent = Incumbent.find(folder)
    objections = like_guessing(new, task) + (incumbent.objections(new, task, own_metric, gpu) if incumbent else [])
    if incumbent and objections and not force:
        error = NotReplacedError(
            f"The model in {folder} stays, and the new one is not saved: {'; '.join(objections)}. "
            "Label more posts, name another folder, or pass --force."
        )
        error.scores = scores
        raise error
    if objections:
        log.warning("The model is saved, but %s.", "; ".join(objections))


def _reconstructed(manifest: Manifest) -> Exposure | None:
    """For a model that was saved without one, if its version of the dataset is still stored."""
    for version in versions(home(), manifest.dataset.name).values():
        if version.info.digest == manifest.dataset.digest:
            with version.file.open_parquet() as parquet:
                corpus = Corpus(parquet.read().replace_schema_metadata().combine_chunks(), manifest.labels)
            fold = split(corpus, manifest.split, manifest.split_seed, needs_dev=False)[0]
            return Exposure.of(corpus, fold, manifest.refitted, None)
    return None


def _where(whole: Predictions, posts: Mask) -> Predictions:
    ids, events = list(compress(whole.ids, posts)), list(compress(whole.events, posts))
    return Predictions(ids, events, whole.targets[posts], whole.probabilities[posts], whole.predicted[posts], 0.0)
