"""Scores taken apart: by test event, and by the value of a swept setting."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rumorray.analysis.outcomes import SETTING, Outcome, grouped
from rumorray.evaluation import metrics
from rumorray.experiment.fits import as_json
from rumorray.experiment.job import TUNED, SweepLabel


def event_scores(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """A row for each cell and test event, largest first, with means and standard deviations over seeds and draws.

    As for a whole test part, macro-F1 counts 0 for each of `absent_labels`.
    """
    rows = []
    for outcome in outcomes:
        names, posts = metrics.usual(outcome.posts.positive, outcome.metric), outcome.posts
        cell = {name: outcome.cell[name] for name in (*SETTING, "model", "model_name", "overrides", "metric", "stale")}
        sizes = pd.Series(posts.event_names.take(np.unique(posts.numbers)).to_pylist()).value_counts()
        draws = [(each, each.posts.event_names.to_numpy(zero_copy_only=False)) for each in outcome.draws or [outcome]]
        for event, threads in sizes.items():
            scores, targets = [], set()
            for draw, events in draws:
                if len(its := np.flatnonzero(events == event)):
                    targets |= set(truth := draw.posts.targets[its])
                    for answers in zip(draw.predicted[:, its], draw.probabilities[:, its], strict=True):
                        scores.append([metrics.find(name)(truth, *answers, posts.positive_class) for name in names])
            table = pd.DataFrame(scores, columns=names)
            absent = ", ".join(label for number, label in enumerate(posts.labels) if number not in targets) or None
            about = {"event": event, "test_threads": threads, "absent_labels": absent, "seeds": len(table)}
            rows.append(cell | about | table.mean().to_dict() | table.std().add_suffix("_sd").to_dict())
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class Sweep:
    """One model in one setting, at each value of one of its own settings."""

    model: str
    setting: str
    outcomes: dict[str, Outcome]  # by the value as its label spells it, in rising order if all are numbers

    @property
    def numbers(self) -> list[float] | None:
        return _numbers(self.outcomes)


def sweeps(outcomes: Iterable[Outcome]) -> list[Sweep]:
    found = []
    for group in grouped(outcomes):
        variants: defaultdict[tuple[str, str, str], dict[str, Outcome]] = defaultdict(dict)
        for outcome in group:
            if (label := SweepLabel.parse(outcome.cell["model"])).setting:
                variants[label.model, label.setting, _other_overrides(outcome, label)][label.value] = outcome
        for (model, setting, _), by_value in variants.items():
            values = sorted(by_value, key=float if _numbers(by_value) else str)
            found.append(Sweep(model, setting, {value: by_value[value] for value in values}))
    return [sweep for sweep in found if len(sweep.outcomes) > 1]


def _other_overrides(outcome: Outcome, label: SweepLabel) -> str:
    """Variants that differ in these too are of different sweeps, unless each was tuned for itself."""
    overrides = {} if label.model.endswith(TUNED) else json.loads(outcome.cell["overrides"])
    return as_json({name: value for name, value in overrides.items() if name != label.setting})


def _numbers(values: Iterable[str]) -> list[float] | None:
    try:
        return [float(value) for value in values]
    except ValueError:
        return None
