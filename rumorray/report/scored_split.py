"""What a split can show: whether it separates events, how much evidence its test posts hold, and what they lack."""

from functools import cached_property
from statistics import fmean

import numpy as np

from rumorray.analysis.audit.result import Audit
from rumorray.analysis.diagnostics import chance
from rumorray.analysis.outcomes import Outcome
from rumorray.choices import MIXED_SPLITS
from rumorray.report.content import Note
from rumorray.report.scores import dataset_title, percent
from rumorray.wording import counted


class ScoredSplit:
    def __init__(self, outcome: Outcome, audit: Audit | None) -> None:
        """From any model's outcome on it."""
        self.outcome, self.cell, self.audit = outcome, outcome.cell, audit
        self.name = f"{self.cell['split']} split of {dataset_title(self.cell)}"

    @cached_property
    def is_separated(self) -> bool | None:
        """Whether the test events are kept out of training. None if that is not known."""
        if not self.outcome.posts.have_events or (self.audit and not self.audit.statistics.events):
            return None
        if self.cell["dataset"] != self.cell["test_dataset"]:
            return None if self.audit is None else not self._shared_stories()
        if self.cell["split"].startswith("event"):
            return True
        if self.cell["split"] in MIXED_SPLITS:
            return False
        return None if self.audit is None else not self._posts_of_training_events()

    def chance(self) -> float:
        draws = [each.posts for each in self.outcome.draws or [self.outcome]]
        return fmean(
            chance(posts.targets, len(posts.labels), self.outcome.metric, posts.positive_class) for posts in draws
        )

    def description(self) -> str:
        posts, found = self.outcome.posts, self.outcome.interval()
        size = counted(len(np.unique(posts.numbers)), "test post")
        if self.outcome.draws:
            size = f"The scores are means over {len(self.outcome.draws)} draws of the split, which have {size}"
        if not posts.have_events:
            return f"{size}. They have no events, so one story may be in both training and test."
        sentences = [f"{size} from {counted(found.events, 'event')}."]
        if self.is_separated:
            sentences.append("No model was trained on an event that it is tested on.")
        if found.effective_events < found.events:
            sentences.append(f"The events differ in size, so they count as {found.effective_events:.1f} equal ones.")
        return " ".join(sentences)

    def warnings(self) -> list[Note]:
        """Each names the dataset, so that it can stand under any table that has scores on this split."""
        texts = self._about_mixing(), self._about_few_events(), self._about_absent_labels()
        return [Note(text, is_warning=True) for text in texts if text]

    def _posts_of_training_events(self) -> int:
        if self.audit is None:
            return 0
        shared = self.audit.shared_events
        return int(shared["threads"][(shared["part"] == self.cell["part"]) & (shared["other_part"] == "train")].sum())

    def _shared_stories(self) -> str:
        findings = self.audit.findings if self.audit else ()
        return next((each.evidence for each in findings if each.check == "shared_stories" and each.weight), "")

    def _about_mixing(self) -> str:
        split, posts = self.name, self.outcome.posts
        if stories := self._shared_stories():
            return f"In the {split}, some test stories are in training under other event names. {stories}"
        if self.is_separated is False:
            which = "test posts"
            if self.audit and not self.outcome.draws:
                which = f"{self._posts_of_training_events():,} of {len(posts):,} test posts"
            return f"The {split} does not separate events: {which} are about events in training."
        if self.is_separated is None and self.audit is None and posts.have_events:
            return f"Whether the {split} separates events is unchecked, since the scored data is not here."
        return ""

    def _about_few_events(self) -> str:
        if not (found := self.outcome.interval()).too_few:
            return ""
        return (
            f"The {self.name} has too few test events to tell models apart on new events "
            f"({found.events}, which count as {found.effective_events:.1f} equal ones). That makes the intervals wide."
        )

    def _about_absent_labels(self) -> str:
        labels, draws = self.outcome.posts.labels, self.outcome.draws or [self.outcome]
        absent = np.array([np.bincount(each.posts.targets, minlength=len(labels)) == 0 for each in draws])
        if not (share := absent.mean()):
            return ""
        names = " or ".join(f"“{labels[place]}”" for place in np.flatnonzero(absent.any(axis=0)))
        where = f"the {self.name}"
        if self.outcome.draws:
            where = f"{absent.any(axis=1).sum()} of the {len(draws)} draws of {where}"
        return (
            f"The test part of {where} has no post labelled {names}. Such a label's F1 counts as 0, so macro-F1 "
            f"cannot pass {percent(1 - share)} here. Its interval can: it is for new events, which may have every "
            f"label, so {percent(share)} points are added to the upper bound."
        )
