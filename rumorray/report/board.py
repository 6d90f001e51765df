"""The models of one setting in order of their scores, and what a reader must know about that ranking."""

from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import pandas as pd

from rumorray.analysis.breakdowns import sweeps
from rumorray.analysis.comparison import Standing, standings
from rumorray.analysis.outcomes import SETTING, Outcome, grouped
from rumorray.choices import MIXED_SPLITS
from rumorray.report.audited import AuditedSplit, Audits
from rumorray.report.content import Link, Note
from rumorray.report.scored_split import ScoredSplit
from rumorray.report.scores import dataset_title, percent, score_title
from rumorray.report.wording import audit_anchor, setting_title, stale_warnings

Probe = dict[Any, Any]  # a row of an audit's `probes`


class Board:
    def __init__(self, outcomes: Sequence[Outcome], audits: Audits) -> None:
        """From outcomes at any deadlines. It ranks them on whole threads, or failing that at the last deadline."""
        deadlines = [outcome.cell["deadline"] for outcome in outcomes]
        last = "all" if "all" in deadlines else deadlines[-1]
        self.with_variants = [outcome for outcome in outcomes if outcome.cell["deadline"] == last]
        self.sweeps = sweeps(self.with_variants)
        # A sweep's best value would be chosen by its test score, so variants are ranked only among themselves.
        variants = {outcome.cell["title"] for sweep in self.sweeps for outcome in sweep.outcomes.values()}
        if all(outcome.cell["title"] in variants for outcome in self.with_variants):
            variants = set()
        self.at_deadlines = [outcome for outcome in outcomes if outcome.cell["title"] not in variants]
        self.outcomes = [outcome for outcome in self.with_variants if outcome.cell["title"] not in variants]
        self.standings = standings(self.outcomes)
        self.ranked = list(self.standings)
        self.paired = [outcome for outcome in self.ranked if self.standings[outcome] != "other data"]
        self.top = self.ranked[0]
        self.cell, self.metric = self.top.cell, self.top.metric
        self.metrics = [self.metric, "macro_f1" if self.metric == "accuracy" else "accuracy"]
        self.dataset, self.title = dataset_title(self.cell), setting_title(self.cell)
        self.is_transfer = self.cell["dataset"] != self.cell["test_dataset"]
        # If the models of a transfer were trained under both rules, the audit is of the laxer.
        split = min(
            (AuditedSplit.of(each.cell) for each in self.paired), key=lambda its: its.transfer_removes != "events"
        )
        audit = audits.get(split)
        self.audit = audit if audit and audit.digest == self.cell["test_digest"] else None
        self.split = ScoredSplit(self.top, self.audit)
        self.is_separated, self.chance = self.split.is_separated, self.split.chance()
        self.limits = self.split.warnings() + stale_warnings(self.outcomes)  # the warnings that are not about a probe

    @cached_property
    def standings_on_these_events(self) -> dict[Outcome, Standing]:
        """By the test over seeds and posts. Empty if that adds nothing to the test over events."""
        if not self.top.posts.have_events or self.standings[self.top] == "best":
            return {}
        found = standings(self.paired, by_event=False)
        return {} if found.items() <= self.standings.items() else found

    @cached_property
    def probe(self) -> Probe | None:
        """The strongest of those that were trained and scored on the same posts. Pooled draws have none."""
        scored = [each for each in self._probes() if pd.notna(each.get(self.metric)) and not self.top.draws]
        return max(scored, key=itemgetter(self.metric), default=None)

    def verdict(self) -> str:
        """What can be said of the top model's lead."""
        if len(self.paired) == 1:
            return "It is the only model here."
        if self.standings[self.top] == "best":
            return "It is shown to beat every other model."
        if self.top.cell["seeds"] < 2:
            return "It has one seed, which is too few to call it the best."
        if self.top.interval().too_few:
            verdict = "There are too few test events to say how it would rank on new ones."
        else:
            scope = " on new events" * bool(self.is_separated)
            verdict = f"It is shown to beat {self._beaten(self.standings)}{scope}."
        if fixed := self.standings_on_these_events:
            verdict += f" On these test events only, it beats {self._beaten(fixed)}."
        return verdict

    @cached_property
    def shortcut(self) -> Note | None:
        """About the strongest probe that the audit proved to be one."""
        if not (proven := [each for each in self._probes() if each["shortcut"]]):
            return None
        metric = self.metric if pd.notna(proven[0].get(self.metric)) else "accuracy"  # probes lack some metrics
        probe = max(proven, key=itemgetter(metric))
        matched = sum(outcome.cell[metric] <= probe[metric] for outcome in self.paired)
        which = "every model" if matched == len(self.paired) else f"{matched} of the {len(self.paired)} models"
        comparison = f", which matches or beats {which} here" if matched else ", though every model here scores higher"
        if metric == "accuracy" and probe["accuracy"] <= probe["chance"]:  # it was proved by its balanced accuracy
            score, level = percent(probe["balanced_accuracy"]), percent(probe["balanced_chance"])
            result = f"{score}% balanced accuracy (chance is {level}%)"
        else:
            result = f"{percent(probe[metric])}% {score_title(metric)}{comparison * (not self.top.draws)}"
        result += " on the first draw" * bool(self.top.draws)
        text = f"A probe that sees only the {probe['title']} reaches {result}."
        return Note(
            text, f"Shortcut in {self.dataset}", Link("See the audit", audit_anchor(self.dataset)), is_warning=True
        )

    @property
    def warnings(self) -> list[Note]:
        return [self.shortcut, *self.limits] if self.shortcut else self.limits

    def alike(self, boards: Sequence["Board"], across: Sequence[str]) -> list["Board"]:
        """The other boards that differ from this one in those axes alone."""
        axes = [axis for axis in SETTING if axis not in across]
        return [
            each for each in boards if each is not self and all(each.cell[axis] == self.cell[axis] for axis in axes)
        ]

    def _probes(self) -> list[Probe]:
        probes = self.audit.probes.to_dict("records") if self.audit else []
        return [each for each in probes if each["part"] == self.cell["part"]]

    def _beaten(self, found: dict[Outcome, Standing]) -> str:
        beaten, rivals = list(found.values()).count("behind"), len(self.paired) - 1
        return {0: "no other model", rivals: "every other model"}.get(beaten, f"{beaten} of the {rivals} other models")


def ranked_boards(outcomes: Sequence[Outcome], audits: Audits) -> list[list[Board]]:
    """For each dataset its boards, the main one first. Datasets with too few events to tell models apart come last."""
    by_dataset = [
        sorted((Board(group, audits) for group in grouped(its, across=["deadline"])), key=_importance)
        for its in grouped(outcomes, across=["split", "split_seed", "part", "history", "deadline"])
    ]
    return sorted(by_dataset, key=lambda boards: (boards[0].is_transfer, boards[0].top.interval().too_few))


def _importance(board: Board) -> tuple[Any, ...]:
    """Least for the board that best answers which model to prefer on new events."""
    models = {outcome.cell["model_name"] for outcome in board.paired}
    return (
        board.cell["part"] != "test",
        len(board.paired) == 1,
        board.is_separated is False or board.cell["split"] in MIXED_SPLITS,
        board.cell["deadline"] != "all",
        -len(models),
        -len(board.paired),
        board.cell["history"] != "prior",
        -board.top.interval().effective_events,
    )
