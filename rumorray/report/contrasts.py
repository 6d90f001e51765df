"""The same models under two conditions: mixed against separated events, and `batch` against `prior` history."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from rumorray.analysis.comparison import compare_pairs
from rumorray.analysis.outcomes import SETTING, Outcome
from rumorray.choices import CROSS_VALIDATIONS, MIXED_SPLITS
from rumorray.report import charts
from rumorray.report.board import Board
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.scores import p_text, percent_within, score_title
from rumorray.report.wording import (
    capitalised,
    conditions,
    marked_title,
    score_record,
    score_text,
    setting_title,
    warnings_of,
)

Pair = tuple[Outcome, Outcome]  # under the lenient condition, and under the strict one

_SPLIT = ("split", "split_seed")


def separation_section(boards: Sequence[Board], styles: charts.Styles) -> Section:
    blocks = []
    for mixed in boards:
        if (
            mixed.cell["split"] in MIXED_SPLITS
            and mixed.is_separated is False
            and (strict := _separated(mixed, boards))
        ):
            pairs = _pairs(mixed, strict)
            changes = [separated.score - leaky.score for leaky, separated in pairs]
            shown = pd.DataFrame({"change": [f"{100 * change:+z.1f}" for change in changes]})
            kind = "separation" + " cv" * (mixed.cell["split"] in CROSS_VALIDATIONS)
            blocks.append(
                _block(kind, _SPLIT, (mixed, strict), pairs, (shown, pd.DataFrame({"change": changes})), styles)
            )
    lead = (
        "A mixed split puts posts about one event in both training and test, so a model can score by recognising the "
        "event. The change is what a model gains or loses when events are separated. The two splits have different "
        "test posts or folds, so it has no paired test."
    )
    return Section("Mixed against separated events", lead, blocks)


def history_section(boards: Sequence[Board], styles: charts.Styles) -> Section:
    unmixed = {board.dataset for board in boards if board.cell["split"] not in MIXED_SPLITS}
    blocks = []
    for batch in boards:
        if batch.cell["history"] != "batch" or (batch.cell["split"] in MIXED_SPLITS and batch.dataset in unmixed):
            continue
        for prior in batch.alike(boards, ["history"]):
            # A model that ignores history has one version for both.
            pairs = [
                (a, b) for a, b in _pairs(batch, prior) if a.cell["version"] != b.cell["version"] and a.posts == b.posts
            ]
            if pairs:
                blocks.append(_block("history", ["history"], (batch, prior), pairs, _paired_tests(pairs), styles))
    lead = (
        "Under batch history a model sees all of a publisher's test posts at once. Under prior it sees only earlier "
        "training posts from other events, as it would in use. Models that read no history are left out."
    )
    return Section("Batch against prior history", lead, blocks)


def _separated(mixed: Board, boards: Sequence[Board]) -> Board | None:
    """The board to set against a mixed one: that with most of its models, and then the most similar protocol."""

    def likeness(board: Board) -> tuple[int, bool, bool]:
        has_folds = {each.cell["split"] in CROSS_VALIDATIONS for each in (mixed, board)}
        return len(_pairs(mixed, board)), len(has_folds) == 1, board.cell["split_seed"] == mixed.cell["split_seed"]

    candidates = [
        each for each in mixed.alike(boards, _SPLIT) if each.is_separated is not False and _pairs(mixed, each)
    ]
    return max(candidates, key=likeness, default=None)


def _pairs(lenient: Board, strict: Board) -> list[Pair]:
    others = {outcome.cell["title"]: outcome for outcome in strict.outcomes}
    return [(each, others[each.cell["title"]]) for each in lenient.outcomes if each.cell["title"] in others]


def _paired_tests(pairs: Sequence[Pair]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As shown, and as data."""
    tests = compare_pairs([(prior, batch) for batch, prior in pairs])
    verdicts = [
        {"higher": "prior is higher", "lower": "batch is higher"}.get(each.verdict, each.verdict) for each in tests
    ]
    gaps = [(each.gap.estimate, each.gap.low, each.gap.high) for each in tests]
    shown = pd.DataFrame({"change": [percent_within(*gap, "+") for gap in gaps]})
    shown["adjusted p"] = [p_text(each.p_adjusted) for each in tests]
    data = pd.DataFrame(gaps, columns=["change", "change_low", "change_high"])
    data["p_adjusted"] = [each.p_adjusted for each in tests]
    return shown.assign(verdict=verdicts), data.assign(verdict=verdicts)


def _block(
    kind: str,
    axes: Sequence[str],
    boards: tuple[Board, Board],
    pairs: Sequence[Pair],
    changes: tuple[pd.DataFrame, pd.DataFrame],
    styles: charts.Styles,
) -> Block:
    """`changes` holds the columns that follow the two scores, as shown and as data."""
    others = [axis for axis in SETTING if axis not in axes]
    sides = {", ".join(conditions(side[0].cell, others)): side for side in zip(*pairs, strict=True)}
    lenient, strict = sides
    names, title = [marked_title(*pair) for pair in pairs], setting_title(boards[0].cell, across=axes)
    score = capitalised(score_title(boards[0].metric))
    caption = f"{score} (%) with 95% intervals on {title}: {lenient} against {strict}."
    scores = pd.DataFrame({"model": names} | {label: [*map(score_text, side)] for label, side in sides.items()})
    records = [
        pd.DataFrame(map(score_record, side))[["score", "low", "high", "seeds", "stale"]].add_prefix(
            f"{side[0].cell[axes[0]]}_"
        )
        for side in sides.values()
    ]
    warnings = warnings_of(board.limits for board in boards)
    series = {label: [outcome.interval() for outcome in side] for label, side in sides.items()}
    draw = partial(charts.interval_rows, names=names, styles=styles, series=series, score=score)
    chart = Chart(f"{kind} {title}", caption, draw, charts.height_of_rows(len(pairs), 2), warnings)
    caption += " The change is the second score less the first."
    table = Table(
        chart.name, caption, scores.join(changes[0]), scores[["model"]].join([*records, changes[1]]), warnings=warnings
    )
    return Block(f"{title}: {lenient} against {strict}", [table, chart], warnings)
