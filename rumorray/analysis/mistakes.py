"""The test posts that a model gets wrong."""

import logging
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from rumorray.analysis.outcomes import SETTING, Outcome
from rumorray.analysis.sources import source_posts
from rumorray.data.arrays import Ints, Mask, positions_in
from rumorray.evaluation import metrics
from rumorray.storage import Location
from rumorray.wording import counted

log = logging.getLogger(__name__)


def mistake_rows(outcomes: Sequence[Outcome], home: Location, top: int | None) -> pd.DataFrame:
    """Each outcome's first mistakes, with its setting and the posts' texts."""

    @cache
    def texts(dataset: str, digest: str) -> "pd.Series[str]":
        if (sources := source_posts(home, dataset, digest, ["id", "text"])) is None:
            log.warning("The posts have no text, since the version of %s that was scored is not here.", dataset)
            return pd.Series(dtype="str")
        return pd.Series(sources.column("text"), pd.Index(sources.column("id"), dtype="str"), "str")

    tables, count = [], 0
    for outcome in outcomes:
        cell, found = outcome.cell, _mistakes(outcome)
        count, found = count + len(found), found.iloc[:top]
        place = pd.DataFrame({axis: cell[axis] for axis in SETTING} | {"model": cell["title"]}, found.index)
        text = found["id"].map(texts(cell["test_dataset"], cell["test_digest"])).astype("str")
        tables.append(place.join(found).assign(stale=cell["stale"], text=text))
    rows = pd.concat(tables, ignore_index=True)
    left_out = f" These are the first {top} of each; `--top` gives more." * (len(rows) < count)
    log.info("%s in %s.%s", counted(count, "misjudged post"), counted(len(outcomes), "setting"), left_out)
    return rows


def _mistakes(outcome: Outcome) -> pd.DataFrame:
    """A row for each post that a seed gets wrong in a way that the metric counts. The surest mistakes come first.

    `predicted` is the commonest wrong label, and `probability` the mean that the seeds give to the true one.
    """
    posts, metric = outcome.posts, metrics.find(outcome.metric)
    votes, truth, seeds = np.zeros((len(posts), len(posts.labels))), np.zeros(len(posts)), np.zeros(len(posts), int)
    for draw in outcome.draws or [outcome]:  # pooled draws share posts
        places, (predicted, wrong) = positions_in(draw.posts.ids, posts.ids), _judged(draw, metric)
        np.add.at(votes, (places, predicted), wrong)
        truth[places] += draw.probabilities[:, np.arange(len(places)), draw.posts.targets].sum(axis=0)
        seeds[places] += len(wrong)
    rows, labels = np.flatnonzero(votes.any(axis=1)), pd.array(posts.labels, dtype="str")
    found = pd.DataFrame(
        {
            "id": pd.array(posts.ids.take(rows), dtype="str"),
            "event": pd.array(posts.event_names.take(rows), dtype="str"),
            "label": labels[posts.targets[rows]],
            "predicted": labels[votes[rows].argmax(axis=1)],
            "probability": truth[rows] / seeds[rows],
            "wrong_seeds": votes[rows].sum(axis=1).astype(int),
            "seeds": seeds[rows],
        }
    )
    return found.iloc[np.lexsort((found["probability"], -found["wrong_seeds"] / found["seeds"]))]


def _judged(outcome: Outcome, metric: metrics.Metric) -> tuple[Ints, Mask]:
    """By seed and post: the predicted label, and whether it is a mistake."""
    targets, positive, predicted = outcome.posts.targets, outcome.posts.positive_class, outcome.predicted
    if not metric.needs_positive or positive is None:
        return predicted, predicted != targets
    relevant = targets == positive
    if isinstance(metric, metrics.LabelMetric):
        return predicted, (predicted == positive) != relevant
    # A ranking flags its top K, or as many posts as are positive.
    ranks = np.argsort(np.argsort(-outcome.probabilities[..., positive], axis=1, kind="stable"), axis=1)
    flagged = ranks < (metric.top or relevant.sum())
    others = np.where(np.arange(len(outcome.posts.labels)) == positive, -1, outcome.probabilities).argmax(axis=2)
    return np.where(flagged, positive, others), flagged & ~relevant if metric.top else flagged != relevant
