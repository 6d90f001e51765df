"""The ranking in one setting, beside the published scores and the strongest shortcut."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from rumorray.analysis.audit.result import Audit
from rumorray.analysis.comparison import standings
from rumorray.analysis.outcomes import Outcome
from rumorray.analysis.published import PublishedFigures, Scores
from rumorray.models.registry import MODELS
from rumorray.report import charts
from rumorray.report.content import Block, Chart, Table
from rumorray.report.diagnostics import diagnostic_exhibits
from rumorray.report.scores import percent, percent_within, score_title, seed_count
from rumorray.report.wording import capitalised, caveats, marked_title, score_record, score_text, setting_title
from rumorray.wording import counted

Audits = Mapping[tuple[str, str, int], Audit]  # by dataset, split and split seed


class Board:
    def __init__(self, outcomes: Sequence[Outcome], published: PublishedFigures, audits: Audits) -> None:
        self.standings, self.published = standings(outcomes), published
        self.ranked = list(self.standings)
        self.top = self.ranked[0]
        self.title = setting_title(self.top.cell)
        self.metrics: list[str] = [self.top.metric, "macro_f1" if self.top.metric == "accuracy" else "accuracy"]
        self.probe = _strongest_probe(self.top, audits)

    def block(self, *, drawn: bool, calibration_drawn: bool) -> Block:
        paired = [outcome for outcome in self.ranked if self.standings[outcome] != "other data"]
        return Block(
            self.title,
            [self._table(), self._chart()] if drawn else [self._table()],
            notes=[f"{self._test_set()} {self._verdict()}"],
            warnings=self._warnings(),
            more_title="Classes, confusion, events and calibration",
            more=diagnostic_exhibits(paired, self.title, calibration_drawn),
        )

    @cached_property
    def _published_only(self) -> dict[str, Scores]:
        """Models that are not ours, such as a shared task's winner."""
        ours = {*MODELS, *(self.published.name_of(outcome.cell) for outcome in self.ranked)}
        return {name: scores for name, scores in self.published.in_setting(self.top.cell).items() if name not in ours}

    def _table(self) -> Table:
        rows = [self._row(outcome) for outcome in self.ranked]
        data = [self._record(outcome) for outcome in self.ranked]
        for name, scores in self._published_only.items():
            rows.append({"model": f"{name} (published)", **self._published_cells(scores)})
            data.append({"model": name, **{f"paper_{score}": value for score, value in scores.items()}})
        if probe := self.probe:
            cells = {score_title(metric): percent(probe[metric]) for metric in self.metrics}
            cells["accuracy"] = percent_within(probe["accuracy"], probe["low"], probe["high"])
            rows.append({"model": f"probe: {probe['name']}", **cells})
            data.append({"model": f"probe: {probe['name']}", "score": probe[self.top.metric]})
        shown = pd.DataFrame(rows).fillna("")
        bold = [(0, 0), (0, 1)] if self.standings[self.top] == "best" else []
        return Table(f"leaderboard {self.title}", self._caption(), shown.loc[:, shown.any()], pd.DataFrame(data), bold)

    def _row(self, outcome: Outcome) -> dict[str, str]:
        row, published = {"model": marked_title(outcome)}, self._published_cells(self.published.of_model(outcome.cell))
        for metric, (title, figure) in zip(self.metrics, published.items(), strict=True):
            row |= {score_title(metric): score_text(outcome, metric), title: figure}
        undecided = set(self.standings.values()) == {"contender"}
        return row | {"seeds": seed_count(outcome.cell), "standing": "" if undecided else self.standings[outcome]}

    def _published_cells(self, scores: Scores) -> dict[str, str]:
        return {f"published {score_title(metric)}": percent(scores.get(metric, np.nan)) for metric in self.metrics}

    def _record(self, outcome: Outcome) -> dict[str, Any]:
        record = score_record(outcome) | {"standing": self.standings[outcome]}
        for metric in self.metrics:
            found = outcome.interval(metric)
            record |= {metric: found.estimate, f"{metric}_low": found.low, f"{metric}_high": found.high}
            record |= {name: outcome.cell[name] for name in (f"{metric}_sd", f"paper_{metric}")}
        return record

    def _caption(self) -> str:
        names = [*(self.published.name_of(outcome.cell) for outcome in self.ranked), *self._published_only]
        sources = "; ".join(self.published.sources(self.top.cell, names))
        credit = f" Published figures: {sources}." if sources else ""
        probe = " The probe is the strongest of the audit's models that see no content." if self.probe else ""
        return f"Scores (%) with 95% intervals on {self.title}.{credit}{probe}{caveats(self.ranked)}"

    def _chart(self) -> Chart:
        metric, score = self.top.metric, capitalised(score_title(self.top.metric))
        figures = [outcome.cell[f"paper_{metric}"] for outcome in self.ranked]
        draw = partial(
            charts.interval_rows,
            names=[marked_title(outcome) for outcome in self.ranked],
            series={"mean and 95% interval": [outcome.interval() for outcome in self.ranked]},
            score=score,
            marks=None if np.isnan(figures).all() else {"published": figures},
            lines={f"probe: {self.probe['name']}": self.probe[metric]} if self.probe else None,
        )
        caption = f"{score} on {self.title}.{caveats(self.ranked)}"
        return Chart(f"leaderboard {self.title}", caption, draw, charts.height_of_rows(len(self.ranked)))

    def _test_set(self) -> str:
        posts, found = self.top.posts, self.top.interval()
        if not posts.have_events:
            return f"{counted(len(posts), 'test post')}, with no events, so the intervals resample posts."
        events, effective = counted(found.events, "event"), found.effective_events
        return f"{counted(len(posts), 'test post')} in {events}, which tell as much as {effective:.1f} of equal size."

    def _verdict(self) -> str:
        rivals = [self.standings[outcome] for outcome in self.ranked[1:]]
        if self.standings[self.top] == "best":
            return f"{marked_title(self.top)} is best."
        if self.top.interval().too_few:
            return "That is too few to tell models apart."
        if "contender" not in rivals:
            return ""
        others = counted(rivals.count("contender"), "other")
        return f"No model is best: {marked_title(self.top)} scores highest, but is not shown to beat {others}."

    def _warnings(self) -> list[str]:
        found = []
        if self.probe and self.probe["shortcut"]:
            score = self.probe[self.top.metric]
            outscored = sum(outcome.score <= score for outcome in self.ranked)
            found.append(
                f"Shortcut: from {self.probe['title']} alone, a probe reaches {percent(score)}% "
                f"{score_title(self.top.metric)}. That matches or beats "
                f"{outscored} of the {counted(len(self.ranked), 'model')} here."
            )
        if pd.notna(absent := self.top.cell["absent_labels"]):
            found.append(f"No test post is labelled {absent}, so macro-F1 counts 0 for that.")
        if "other data" in self.standings.values():
            found.append("Rows marked 'other data' were scored on another version of the test posts.")
        return found


def _strongest_probe(outcome: Outcome, audits: Audits) -> dict[Any, Any] | None:
    """Of those that were trained and scored on the same posts as the outcome."""
    cell = outcome.cell
    audit = audits.get((cell["dataset"], cell["split"], cell["split_seed"]))
    if audit is None or cell["dataset"] != cell["test_dataset"] or audit.digest != cell["test_digest"]:
        return None
    probes = [each for each in audit.probes.to_dict("records") if pd.notna(each.get(outcome.metric))]
    return max((each for each in probes if each["part"] == cell["part"]), key=itemgetter(outcome.metric), default=None)
