"""Scoring a file of predictions against gold labels, joined on id."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats, positions_in
from rumorray.data.importing.cells import Reject, mask_of
from rumorray.data.importing.formats import Source
from rumorray.data.importing.layout import Layout, list_columns, name_key
from rumorray.data.importing.rows import KEPT_PREFIX, WRITTEN_ID, Rows
from rumorray.data.importing.values import are_rounded, numbers, trimmed, unescape_formulas
from rumorray.data.schema import POSTS, SOURCE, STRING
from rumorray.detector.queue_grading import queue_scores
from rumorray.detector.scorecard import CALIBRATION, Answers, Row, ranking_metrics, scorecard
from rumorray.errors import UserError, unknown
from rumorray.evaluation import metrics
from rumorray.wording import some

log = logging.getLogger(__name__)

_BINARY = {"0", "1"}
_SHORTEST_UNNUMBERED = 3  # rows of a queue that is known only by its falling probabilities


class _PredictionsLayout(Layout):
    def missing_header(self, cells: Sequence[str], source: str) -> UserError:
        wanted = "the columns id and label, or tweet_id and class_label"
        return UserError(f"{source} should have {wanted}. It has: {list_columns(cells)}.")


@dataclass(frozen=True)
class Predicted:
    posts: pa.Table  # each one's `id` and `label`, and each `p_LABEL` that the file has, in the order of any ranks
    is_ranked: bool  # whether it can be a queue, which holds only the top
    has_labels: bool  # a workbook does not
    positive: str | None  # if the file says


def read_gold(source: Source, columns: Mapping[str, str], **spelling: Any) -> pa.Table:
    """Each post, and each source's `label`. A table without ids gets those that `predict` gave it."""
    unread = dict.fromkeys(("time", "split", "publisher"), "")
    rows = Rows(source, Layout(unread | dict(columns), needs=("label",), **spelling), _refuse)
    rows.check_labels_are_true()
    return _read_labels(rows, ["kind", "text", "lang"])


def read_predictions(source: Source) -> Predicted:
    needs = ("id", "label")
    unread = dict.fromkeys(set(POSTS.names) - set(needs), "")
    rows = Rows(source, _PredictionsLayout(unread, needs=needs), _refuse)
    note = rows.survey() if rows.is_queue else None
    names, keys = [name.strip().lower() for name in rows.header], list(map(name_key, rows.header))
    kept = [name for name in names if (name == "rank" or name.startswith("p_")) and keys.count(name_key(name)) == 1]
    rows.layout = replace(rows.layout, keep=kept)
    read = _read_labels(rows, [KEPT_PREFIX + name for name in kept])
    figures = {name: _numbers(read[KEPT_PREFIX + name].combine_chunks()) for name in kept}
    posts = pa.table({name: unescape_formulas(read[name].combine_chunks()) for name in needs} | figures)
    if rows.is_queue:  # whose `label` was read from the verdicts
        posts = posts.set_column(1, "label", pa.repeat(pa.scalar("", STRING), len(posts)))
    if "rank" in figures and ("priority" in keys or rows.is_queue):
        return Predicted(posts.sort_by("rank"), True, not rows.is_queue, note.positive if note else None)
    steps = [np.diff(each) for name, each in figures.items() if name != "rank"]
    is_ranked = len(posts) >= _SHORTEST_UNNUMBERED and any((each <= 0).all() and each.any() for each in steps)
    return Predicted(posts, is_ranked or rows.is_queue, not rows.is_queue, None)


def grade(
    gold: pa.Table, predicted: Predicted, positive: str | None, asked: Sequence[str], official: str | None
) -> tuple[list[Row], int]:
    """The scores, and the number of posts in them. A gold post with a blank label may be predicted or not."""
    labelled = gold.filter(gold["label"].is_valid())
    lacks_some = bool((positions_in(labelled["id"], predicted.posts["id"]) < 0).any())
    is_queue = (predicted.is_ranked and lacks_some) or not predicted.has_labels
    posts = _joined(gold, predicted.posts, is_queue=is_queue)
    if not is_queue:
        _check_labels(posts, is_submission=official is not None)
    labels = sorted({*labelled["label"].unique().to_pylist(), *posts["predicted"].unique().to_pylist()} - {""})
    positive = (
        positive.lower() if positive is not None else predicted.positive or ("1" if set(labels) == _BINARY else None)
    )
    if positive is not None and positive not in (*labels, predicted.positive):
        raise unknown("label", positive, labels)
    for name in asked:
        metrics.check(name, positive)
    if not is_queue:
        return _scores(posts, labels, positive, asked, official), len(posts)
    if positive is None:
        raise UserError(f"The predictions are a queue. Say with --positive which label it is for: {some(labels)}.")
    log.info(
        "The predictions are a queue, which holds %s of the %s labelled posts.", f"{len(posts):,}", f"{len(labelled):,}"
    )
    places = positions_in(labelled["id"], posts.sort_by("place")["id"])
    return queue_scores(labelled, places, mask_of(pc.equal(labelled["label"], positive)), list(asked)), len(labelled)


def _scores(
    posts: pa.Table, labels: list[str], positive: str | None, asked: Sequence[str], official: str | None
) -> list[Row]:
    targets, predicted = (positions_in(posts[name], pa.array(labels, STRING)) for name in ("label", "predicted"))
    number, lacking = None if positive is None else labels.index(positive), np.full(len(posts), np.nan)
    chances = np.column_stack(
        [posts[name] if (name := f"p_{each}") in posts.column_names else lacking for each in labels]
    )
    can_rank = number is not None and np.isfinite(chances[:, number]).all()
    if not can_rank and any(isinstance(metrics.find(name), metrics.RankingMetric) for name in asked):
        raise UserError(f"To rank the posts, each prediction needs its p_{positive}, as `predict` writes it.")
    names = metrics.usual(positive, *asked, official, *(ranking_metrics(len(posts)) if can_rank else ()))
    names += [CALIBRATION] * bool(((chances >= 0) & (chances <= 1)).all())
    return scorecard(names, Answers(targets, predicted, chances, number).measure, posts)


def _numbers(cells: pa.Array) -> Floats:
    """NaN for what is none. No probability has thousands, so a comma in one is its decimal mark."""
    found: Floats = numbers(pc.replace_substring(trimmed(cells), ",", "."), "point")[0].to_numpy(zero_copy_only=False)
    return found


def _joined(gold: pa.Table, predictions: pa.Table, *, is_queue: bool) -> pa.Table:
    """The labelled gold posts, or those that are queued, each with what was `predicted` and its `place` there."""
    labelled, answered = (table.filter(table["label"].is_valid()) for table in (gold, predictions))
    if not len(labelled):
        raise UserError("The gold table has no labels.")
    repeated = _repeated(labelled["id"])
    labelled = labelled.filter(positions_in(labelled["id"], predictions["id"]) >= 0) if is_queue else labelled
    rows = positions_in(labelled["id"], answered["id"])
    has_row = positions_in(labelled["id"], predictions["id"]) >= 0
    missing = labelled["id"].filter(~has_row)
    extra = answered["id"].filter(positions_in(answered["id"], gold["id"]) < 0)
    faults = {
        "Repeated in the gold table": repeated,
        "Repeated in the predictions": _repeated(answered["id"]),
        "Missing from the predictions": missing,
        "In the predictions with no label": labelled["id"].filter(has_row & (rows < 0)),
        "Predicted, and not in the gold table": extra,
    }
    if found := [f"{fault} ({len(ids):,}): {_listed(ids)}." for fault, ids in faults.items() if len(ids)]:
        if any(are_rounded(ids.combine_chunks()).any() for ids in (missing, extra)):
            found.append("A spreadsheet or a float has rounded some: keep ids as text.")
        raise UserError(" ".join(["The predictions do not match the gold posts.", *found]))
    if not len(labelled):
        raise UserError("No post of the queue has a gold label.")
    answers = answered.drop_columns("id").rename_columns({"label": "predicted"}).take(rows)
    answers = answers.append_column("place", pa.array(rows))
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


def _read_labels(rows: Rows, further: list[str]) -> pa.Table:
    posts = pa.concat_tables(block.select(list({WRITTEN_ID, "kind", "label", *further})) for block in rows)
    if len(posts) and rows.found.isdisjoint({"id", "text"}):
        raise UserError(
            f"{rows.name} has no column 'id', nor the 'text' from which `predict` makes ids. "
            "Name one with --column id=NAME or --column text=NAME."
        )
    labels = pc.if_else(pc.equal(posts["kind"], SOURCE), posts["label"], None)
    return pa.table({"id": posts[WRITTEN_ID], "label": labels} | {name: posts[name] for name in further})


def _refuse(rejects: list[Reject]) -> None:
    for reject in rejects:
        raise UserError(f"{reject.file}, row {reject.row} {reject.reason}.")


def _repeated(ids: pa.ChunkedArray) -> pa.Array:
    return ids.filter(positions_in(ids, ids) != np.arange(len(ids))).unique()


def _listed(values: pa.Array | pa.ChunkedArray) -> str:
    return some([repr(value) for value in values.to_pylist()])
