"""The scores that `train` prints and saves."""

import logging
from collections.abc import Iterator, Sequence

import pyarrow as pa

from rumorray.analysis.intervals import interval
from rumorray.data.arrays import group_codes
from rumorray.data.schema import STRING
from rumorray.data.splits import Fold
from rumorray.detector.manifest import HeldOutScore
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.evaluation.fitting import Fitted
from rumorray.evaluation.predictions import Predictions
from rumorray.models.contract import Task

log = logging.getLogger(__name__)


def held_out_scores(fits: Sequence[Fitted], folds: Sequence[Fold], metric: str) -> list[HeldOutScore]:
    """For each test part, pooled over the folds: the usual metrics, and the dataset's own."""
    scores, refusals = list[HeldOutScore](), {}
    for part in folds[0].tests:
        try:
            pooled = Predictions.pooled([fit.predict(fold.tests[part]) for fit, fold in zip(fits, folds, strict=True)])
            scores += _scores(part, pooled, fits[0].model.task, metric)
        except UserError as error:  # such as a part that lacks the model's features
            refusals[part] = error
    for part, refusal in refusals.items():
        if not scores:
            raise refusal
        log.warning("The %s part is not scored. %s", part, refusal)
    return scores


def _scores(part: str, pooled: Predictions, task: Task, own_metric: str) -> Iterator[HeldOutScore]:
    events, absent = group_codes(pa.array(pooled.events, STRING)), pooled.absent_labels(task)
    for name in metrics.usual(task.positive, own_metric):
        read = metrics.find(name).reads(pooled.predicted, pooled.probabilities, task.positive_class)
        found = interval(pooled.targets, read, events, len(task.labels), name, task.positive_class)
        notes = [f"no thread is {' or '.join(absent)}"] * bool(absent) + ["too few events to tell"] * found.too_few
        bounds = {"score": pooled.score(name, task), "low": found.low, "high": found.high}
        yield HeldOutScore(
            part=part, metric=name, threads=len(events), events=found.events, note="; ".join(notes), **bounds
        )
