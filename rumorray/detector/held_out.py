"""The scores that `train` prints and saves."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from rumorray.analysis.intervals import Resampled, resample
from rumorray.data.arrays import group_codes
from rumorray.data.corpus import Corpus
from rumorray.data.schema import STRING
from rumorray.data.splits import Fold
from rumorray.detector.manifest import HeldOutScore
from rumorray.detector.scorecard import CALIBRATION, Answers, ranking_metrics, scorecard
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.evaluation.fitting import Fitted
from rumorray.evaluation.predictions import Predictions
from rumorray.models.contract import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """Test threads, and what fits that had not seen them predict."""

    threads: Corpus
    predictions: Predictions

    @classmethod
    def pooled(cls, parts: Sequence["HeldOut"]) -> Self:
        posts = pa.concat_tables(part.threads.posts for part in parts)
        return cls(Corpus(posts, parts[0].threads.labels), Predictions.pooled([part.predictions for part in parts]))


def held_out_parts(fits: Sequence[Fitted], folds: Sequence[Fold]) -> dict[str, HeldOut]:
    """Each test part, pooled over the folds."""
    parts, refusals = {}, {}
    for part in folds[0].tests:
        try:
            tests = (fold.tests[part] for fold in folds)
            parts[part] = HeldOut.pooled(
                [HeldOut(test, fit.predict(test)) for fit, test in zip(fits, tests, strict=True)]
            )
        except UserError as error:  # such as a part that lacks the model's features
            refusals[part] = error
    for part, refusal in refusals.items():
        if not parts:
            raise refusal
        log.warning("The %s part is not scored. %s", part, refusal)
    return parts


def held_out_scores(parts: Mapping[str, HeldOut], task: Task, own_metric: str) -> list[HeldOutScore]:
    return [score for name, part in parts.items() for score in _scores(name, part, task, own_metric)]


def resampled(pooled: Predictions, metric: str, task: Task) -> Resampled:
    read = metrics.find(metric).reads(pooled.predicted, pooled.probabilities, task.positive_class)
    events = group_codes(pa.array(pooled.events, STRING))
    return resample(pooled.targets, read, events, len(task.labels), metric, task.positive_class)


def _scores(part: str, held_out: HeldOut, task: Task, own_metric: str) -> Iterator[HeldOutScore]:
    pooled, threads = held_out.predictions, held_out.threads
    names = [*metrics.usual(task.positive, own_metric, *ranking_metrics(len(threads))), CALIBRATION]
    answers, absent = (
        Answers(pooled.targets, pooled.predicted, pooled.probabilities, task.positive_class),
        pooled.absent_labels(task),
    )
    sizes = {"part": part, "threads": len(threads), "events": int(threads.events.max()) + 1}
    for name, row in zip(names, scorecard(names, answers.measure, threads.posts.take(threads.starts)), strict=True):
        if name == CALIBRATION:
            yield HeldOutScore.model_validate(sizes | row | {"note": "lower is better"})
            continue
        found = resampled(pooled, name, task).interval()
        notes = [f"no thread is {' or '.join(absent)}"] * bool(absent) + ["too few events to tell"] * found.too_few
        yield HeldOutScore.model_validate(
            sizes | row | {"low": found.low, "high": found.high, "note": "; ".join(notes)}
        )
