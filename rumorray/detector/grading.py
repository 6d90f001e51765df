"""Scoring a file of predictions against gold labels, joined on id."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.formats import Source
from rumorray.data.importing.layout import Layout, list_columns
from rumorray.data.importing.rows import WRITTEN_ID, Rows
from rumorray.data.importing.values import are_rounded, unescape_formulas
from rumorray.data.schema import FEATURE_PREFIX, POSTS, SOURCE, STRING, FeatureType
from rumorray.errors import UserError, unknown
from rumorray.evaluation import metrics
from rumorray.wording import some

log = logging.getLogger(__name__)

_BINARY = {"0", "1"}


class _PredictionsLayout(Layout):
    def missing_header(self, cells: Sequence[str], source: str) -> UserError:
        wanted = "the columns id and label, or tweet_id and class_label"
        return UserError(f"{source} should have {wanted}. It has: {list_columns(cells)}.")


def read_gold(source: Source, columns: Mapping[str, str], **spelling: Any) -> pa.Table:
    """Each post's `id`, and each source's `label`. A table without ids gets those that `predict` gave it."""
    unread = dict.fromkeys(("time", "split", "publisher"), "")
    rows = Rows(source, Layout(unread | dict(columns), needs=("label",), **spelling), _refuse)
    rows.check_labels_are_true()
    return _read_labels(rows)


def read_predictions(source: Source, asked: Sequence[str], positive: str | None) -> pa.Table:
    """Each post's `id` and `label`, and the positive label's `probability` if a metric ranks by it."""
    needs = ("id", "label")
    unread = dict.fromkeys(set(POSTS.names) - set(needs), "")
    ranks = any(isinstance(metrics.find(name), metrics.RankingMetric) for name in asked)
    column = f"p_{positive or 1}"
    numbers: dict[str, FeatureType] = {column: "number"} if ranks else {}
    predictions = _read_labels(Rows(source, _PredictionsLayout(unread, numbers, needs=needs), _refuse))
    columns = {name: unescape_formulas(predictions[name].combine_chunks()) for name in needs}
    return pa.table(columns | ({"probability": predictions[FEATURE_PREFIX + column]} if ranks else {}))


def grade(
    gold: pa.Table, predictions: pa.Table, positive: str | None, asked: Sequence[str], official: str | None
) -> tuple[dict[str, float], int]:
    """The scores, and the number of posts in them. A gold post with a blank label may be predicted or not."""
    posts = _joined(gold, predictions)
    _check_labels(posts, is_submission=official is not None)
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
    names = metrics.usual(positive, *asked, official)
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


def _read_labels(rows: Rows) -> pa.Table:
    numbers = [FEATURE_PREFIX + name for name in rows.layout.features]
    posts = pa.concat_tables(block.select([WRITTEN_ID, "kind", "label", *numbers]) for block in rows)
    if len(posts) and rows.found.isdisjoint({"id", "text"}):
        raise UserError(
            f"{rows.name} has no column 'id', nor the 'text' from which `predict` makes ids. "
            "Name one with --column id=NAME or --column text=NAME."
        )
    labels = pc.if_else(pc.equal(posts["kind"], SOURCE), posts["label"], None)
    return pa.table({"id": posts[WRITTEN_ID], "label": labels} | {name: posts[name] for name in numbers})


def _refuse(rejects: list[Reject]) -> None:
    for reject in rejects:
        raise UserError(f"{reject.file}, row {reject.row} {reject.reason}.")


def _repeated(ids: pa.ChunkedArray) -> pa.Array:
    return ids.filter(positions_in(ids, ids) != np.arange(len(ids))).unique()


def _listed(values: pa.Array | pa.ChunkedArray) -> str:
    return some([repr(value) for value in values.to_pylist()])
