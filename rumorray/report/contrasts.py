"""The same models under two conditions: mixed against separated events, and `batch` against `prior` history."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from rumorray.analysis.comparison import compare_pairs
from rumorray.analysis.outcomes import Outcome, grouped
from rumorray.report import charts
from rumorray.report.content import Block, Chart, Section, Table
from rumorray.report.scores import p_text, percent_within, score_title
from rumorray.report.wording import (
    by_model,
    capitalised,
    caveats,
    marked_title,
    score_record,
    score_text,
    setting_title,
)

Pair = tuple[Outcome, Outcome]

_SEPARATED = ("published", "event", "event-cv", "time")  # the first that was run stands against `mixed`


def separation_section(outcomes: Sequence[Outcome]) -> Section:
    blocks = []
    for group in grouped((outcome for outcome in outcomes if outcome.posts.have_events), across=["split"]):
        candidates = (_pairs(group, "split", "mixed", split) for split in _SEPARATED)
        if pairs := next(filter(None, candidates), None):
            drops = [mixed.score - separated.score for mixed, separated in pairs]
            shown = pd.DataFrame({"difference": [f"{100 * drop:+z.1f}" for drop in drops]})
            blocks.append(_block("separation", "split", pairs, shown, pd.DataFrame({"difference": drops})))
    lead = (
        "A mixed split puts posts about one event in both training and test, so a model can score by recognising the "
        "event. The two splits have different test posts, so their difference has no paired test."
    )
    return Section("Mixed against separated events", lead, blocks)


def history_section(outcomes: Sequence[Outcome]) -> Section:
    groups = grouped(outcomes, across=["history"])
    separated = {group[0].cell["dataset"] for group in groups if group[0].cell["split"] != "mixed"}
    blocks = []
    for group in groups:
        # A model that ignores history has one version for both.
        pairs = [
            (batch, prior)
            for batch, prior in _pairs(group, "history", "batch", "prior")
            if batch.cell["version"] != prior.cell["version"] and batch.posts == prior.posts
        ]
        if pairs and (group[0].cell["split"] != "mixed" or group[0].cell["dataset"] not in separated):
            blocks.append(_block("history", "history", pairs, *_paired_tests(pairs)))
    lead = (
        "Under batch history a model sees all of a publisher's test posts at once. Under prior it sees only earlier "
        "training posts from other events, as it would in use. Models that read no history are left out."
    )
    return Section("Batch against prior history", lead, blocks)


def _pairs(outcomes: Sequence[Outcome], axis: str, first: str, second: str) -> list[Pair]:
    return [(model[first], model[second]) for model in by_model(outcomes, axis) if first in model and second in model]


def _paired_tests(pairs: Sequence[Pair]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As shown, and as data."""
    tests = compare_pairs(pairs)
    verdicts = [
        {"higher": "batch is higher", "lower": "prior is higher"}.get(each.verdict, each.verdict) for each in tests
    ]
    gaps = [(each.gap.estimate, each.gap.low, each.gap.high) for each in tests]
    shown = pd.DataFrame({"difference": [percent_within(*gap, "+") for gap in gaps]})
    shown["adjusted p"] = [p_text(each.p_adjusted) for each in tests]
    data = pd.DataFrame(gaps, columns=["difference", "difference_low", "difference_high"])
    data["p_adjusted"] = [each.p_adjusted for each in tests]
    return shown.assign(verdict=verdicts), data.assign(verdict=verdicts)


def _block(kind: str, axis: str, pairs: Sequence[Pair], shown: pd.DataFrame, data: pd.DataFrame) -> Block:
    """`shown` and `data` hold the columns that follow the two scores."""
    sides = {side[0].cell[axis]: side for side in zip(*pairs, strict=True)}
    first, names = pairs[0][0], [marked_title(*pair) for pair in pairs]
    title, score = setting_title(first.cell, across=[axis]), capitalised(score_title(first.metric))
    caption = f"{score} (%) with 95% intervals on {title}: {' against '.join(sides)} {axis}."
    caption += caveats([outcome for pair in pairs for outcome in pair])
    scores = pd.DataFrame(
        {"model": names} | {f"{label} {axis}": [*map(score_text, side)] for label, side in sides.items()}
    )
    records = [
        pd.DataFrame(map(score_record, side))[["score", "low", "high", "seeds", "stale"]].add_prefix(f"{label}_")
        for label, side in sides.items()
    ]
    table = Table(f"{kind} {title}", caption, scores.join(shown), scores[["model"]].join([*records, data]))
    series = {f"{label} {axis}": [outcome.interval() for outcome in side] for label, side in sides.items()}
    draw = partial(charts.interval_rows, names=names, series=series, score=score)
    return Block(title, [table, Chart(table.name, caption, draw, charts.height_of_rows(len(pairs), 2))])
