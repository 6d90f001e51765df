"""Scoring a file of predictions against gold labels, joined on id."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.claim_datasets import SUBTASKS
from rumorray.data.importing.layout import list_columns
from rumorray.data.importing.stream import Layout, Source, read_batches, source_name
from rumorray.data.importing.values import are_rounded, unescape_formulas
from rumorray.data.schema import FEATURE_PREFIX, POSTS, SOURCE, STRING, FeatureType
from rumorray.errors import UserError, unknown
from rumorray.evaluation import metrics
from rumorray.wording import some

log = logging.getLogger(__name__)

_BINARY = {"0", "1"}
_SUBMISSION = {"id": "tweet_id", "label": "class_label"}
_SUBTASK = re.compile(r"(?:subtask|ct22[_-](?:[a-z]+[_-])?)(1[abc])(?![a-z0-9])")


class _OtherColumnsError(UserError):
    pass


class _PredictionsLayout(Layout):
    def missing_columns(self, header: Sequence[str], source: str) -> UserError:
        wanted = "the columns id and label, or tweet_id and class_label"
        return _OtherColumnsError(f"{source} should have {wanted}. It has: {list_columns(header)}.")


def read_gold(source: Source, columns: Mapping[str, str], sheet: str | None) -> pa.Table:
    """Each post's `id`, and each source's `label`. A table without ids gets those that `predict` gave it."""
    unread = dict.fromkeys(("time", "split", "publisher"), "")
    return _read_labels(source, Layout(unread | dict(columns), needs=("label",), sheet=sheet))


def read_predictions(source: Source, asked: Sequence[str], positive: str | None) -> pa.Table:
    """Each post's `id` and `label`, and the positive label's `probability` if a metric ranks by it."""
    unread, needs = dict.fromkeys(set(POSTS.names) - _SUBMISSION.keys(), ""), tuple(_SUBMISSION)
    ranks = any(isinstance(metrics.find(name), metrics.RankingMetric) for name in asked)
    column = f"p_{positive or 1}"
    numbers: dict[str, FeatureType] = {column: "number"} if ranks else {}
    # Our own names come first, since a `class_label` beside them would be a kept gold column.
    try:
        predictions = _read_labels(source, _PredictionsLayout(unread, numbers, needs=needs))
    except _OtherColumnsError:
        predictions = _read_labels(source, _PredictionsLayout(unread | _SUBMISSION, numbers, needs=needs))
    columns = {name: unescape_formulas(predictions[name].combine_chunks()) for name in needs}
    return pa.table(columns | ({"probability": predictions[FEATURE_PREFIX + column]} if ranks else {}))


def official_metric(*sources: Source) -> str | None:
    """That of the CheckThat! subtask which the files are named after."""
    names = [Path(source_name(source)).name.lower() for source in sources]
    subtasks = sorted({found[1] for name in names if (found := _SUBTASK.search(name))})
    if len(subtasks) > 1:
        raise UserError(f"The files are named after different subtasks: {' and '.join(subtasks).upper()}.")
    return SUBTASKS[subtasks[0]].metric if subtasks else None


def grade(
    gold: pa.Table, predictions: pa.Table, positive: str | None, asked: Sequence[str], *, is_submission: bool
) -> tuple[dict[str, float], int]:
    """The scores, and the number of posts in them. A gold post with a blank label may be predicted or not."""
    posts = _joined(gold, predictions)
    _check_labels(posts, is_submission=is_submission)
    labels = sorted({*posts["label"].unique().to_pylist(), *posts["predicted"].unique().to_pylist()})
    if positive is None and set(labels) == _BINARY:
        positive = "1"
    if positive is not None and positive.lower() not in labels:
        raise unknown("label", positive, labels)
    for name in asked:
        metrics.check(name, positive)
    number = None if positive is None else labels.index(positive.lower())
    probabilities = np.broadcast_to(np.nan, (len(posts), len(labels)))
    if "probability" in posts.column_names:
        if posts["probability"].null_count:
            raise UserError(f"To rank the posts, each prediction needs its p_{positive}, as `predict` writes it.")
        probabilities = np.broadcast_to(posts["probability"].to_numpy()[:, None], probabilities.shape)
    targets, predicted = (positions_in(posts[name], pa.array(labels, STRING)) for name in ("label", "predicted"))
    names = [name for name in (*metrics.USUAL, *asked) if metrics.applies(name, positive)]
    return {name: metrics.find(name)(targets, predicted, probabilities, number) for name in names}, len(posts)


def _joined(gold: pa.Table, predictions: pa.Table) -> pa.Table:
    """The labelled gold posts, each with what was `predicted` for it."""
    labelled, answered = (table.filter(table["label"].is_valid()) for table in (gold, predictions))
    if not len(labelled):
        raise UserError("The gold table has no labels.")
    rows = positions_in(labelled["id"], answered["id"])
    has_row = positions_in(labelled["id"], predictions["id"]) >= 0
    missing = labelled["id"].filter(~has_row)
    extra = answered["id"].filter(positions_in(answered["id"], gold["id"]) < 0)
    faults = {
        "Repeated in the gold table": _repeated(labelled["id"]),
        "Repeated in the predictions": _repeated(answered["id"]),
        "Missing from the predictions": missing,
        "In the predictions with no label": labelled["id"].filter(has_row & (rows < 0)),
        "Predicted, and not in the gold table": extra,
    }
    if found := [f"{fault} ({len(ids):,}): {_listed(ids)}." for fault, ids in faults.items() if len(ids)]:
        if any(are_rounded(ids.combine_chunks()).any() for ids in (missing, extra)):
            found.append("A spreadsheet or a float has rounded some: keep ids as text.")
        raise UserError(" ".join(["The predictions do not match the gold posts.", *found]))
    answers = answered.drop_columns("id").rename_columns({"label": "predicted"}).take(rows)
    return pa.table([*labelled.columns, *answers.columns], [*labelled.column_names, *answers.column_names])


def _check_labels(posts: pa.Table, *, is_submission: bool) -> None:
    """A label that no gold post has may be a rare class, or a slip that would pass for one."""
    true = posts["label"].unique()
    strays = posts.filter(positions_in(posts["predicted"], true) < 0)
    if len(true) > 1 and len(strays) == len(posts):
        raise UserError(
            f"The gold labels are {_listed(true)}, and the predicted {_listed(strays['predicted'].unique())}."
        )
    if is_submission and set(true.to_pylist()) <= _BINARY:
        for post in strays.to_pylist():
            if post["predicted"] not in _BINARY:
                raise UserError(f"A CheckThat! label is 0 or 1, and tweet {post['id']} is given {post['predicted']!r}.")
    if len(strays):
        log.warning(
            "No gold post has the predicted label %s, which macro-F1 counts as 0.",
            _listed(strays["predicted"].unique()),
        )


def _read_labels(source: Source, layout: Layout) -> pa.Table:
    tables = []
    for batch in read_batches(source, layout):
        if len(batch.posts) and batch.found.isdisjoint({"id", "text"}):
            raise UserError(
                f"{source_name(source)} has no column 'id', nor the 'text' from which `predict` makes ids. "
                "Name one with --column id=NAME or --column text=NAME."
            )
        for reject in batch.rejects:
            raise UserError(f"{source_name(source)}, row {reject.row} {reject.reason}.")
        labels = pc.if_else(pc.equal(batch.posts["kind"], SOURCE), batch.posts["label"], None)
        numbers = [FEATURE_PREFIX + name for name in layout.features]
        tables.append(batch.posts.select(["id", *numbers]).append_column("label", labels))
    return pa.concat_tables(tables)


def _repeated(ids: pa.ChunkedArray) -> pa.Array:
    return ids.filter(positions_in(ids, ids) != np.arange(len(ids))).unique()


def _listed(values: pa.Array | pa.ChunkedArray) -> str:
    return some([repr(value) for value in values.to_pylist()])
