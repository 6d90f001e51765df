"""Shortcut probes: small models that see no content, and so should do no better than chance."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from rumorray.analysis.audit.division import Division
from rumorray.analysis.audit.probe_inputs import ProbeInput, probe_inputs
from rumorray.analysis.audit.significance import FALSE_ALARM_RATE, membership, prediction_p_value
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.analysis.intervals import interval
from rumorray.data.arrays import Floats, Ints
from rumorray.evaluation import metrics
from rumorray.evaluation.threshold import choose_threshold, decide
from rumorray.models.contract import Task

_SMALLEST_LEAD = 0.05  # over chance; on enough threads, leads too small to matter are significant
_TREES, _THREADS_PER_TREE = 32, 10_000
_LEAF_SIZES, _TRIAL_TREES, _TRIAL_THREADS = (1, 5, 25), 8, 2_000
_EVENTS_PER_LEAF, _SMALLEST_CONFIRMING_LEAF = 4, 5
_FEWEST_LEAVES, _MOST_LEAVES = 12, 500
_MOST_TESTED_THREADS = 1_500
_P_VALUES: dict[tuple[str, str], float] = {}


def probe_table(audited: ThreadTable, division: Division) -> pd.DataFrame:
    """Each probe's scores on the split, and whether it has found a shortcut."""
    tried = probe_inputs(audited) if division.trials else []
    rows: list[dict[str, object]] = []
    for probe in tried:
        scores = _scores(probe, audited, division)
        lead = max(scores["accuracy"] - scores["chance"], scores["balanced_accuracy"] - scores["balanced_chance"])
        p_value = min(len(tried) * _remembered_p_value(probe, audited), 1.0) if lead >= _SMALLEST_LEAD else np.nan
        names = {"name": probe.name, "title": probe.title, "part": division.scored_part}
        rows.append({**names, **scores, "p_value": p_value, "shortcut": p_value <= FALSE_ALARM_RATE})
    return pd.DataFrame(rows)


def looked_up(known: Ints, targets: Ints, asked: Ints, classes: int) -> Floats:
    """The labels' shares in each asked category, with the overall shares counted as one more thread."""
    categories = int(max(known.max(), asked.max())) + 1
    counts = (membership(known, categories).T @ membership(targets, classes)).tocsr()[asked].toarray()
    counts += np.bincount(targets, minlength=classes) / len(targets)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _validation(probe: ProbeInput, audited: ThreadTable, train: Ints, test: Ints) -> tuple[int, Ints, Floats]:
    """The leaf size with the best Brier score on a quarter of train, with that quarter's targets and probabilities.

    It is held out by event unless the split mixes them.
    """
    rng = np.random.default_rng(0)
    threads = rng.permutation(train)[:_TRIAL_THREADS]
    mixed = np.isin(audited.events[test], audited.events[train]).mean() > 0.5
    groups = np.unique(threads if mixed else audited.events[threads], return_inverse=True)[1]
    held_out = rng.permutation(groups.max() + 1)[groups] % 4 == 0
    targets = audited.corpus.targets[threads[held_out]]
    truth = np.eye(len(audited.corpus.labels), dtype=np.float32)[targets]
    if held_out.all():
        return _LEAF_SIZES[0], targets[:0], truth[:0]
    predict = partial(_probabilities, probe, audited, threads[~held_out], probe.values(threads[held_out]))
    tried = {leaf: predict(leaf, _TRIAL_TREES) for leaf in _LEAF_SIZES[: 1 if probe.categorical else None]}
    leaf = min(tried, key=lambda leaf: float(((tried[leaf] - truth) ** 2).sum(dtype=np.float64)))
    return leaf, targets, tried[leaf]


def _probabilities(
    probe: ProbeInput, audited: ThreadTable, train: Ints, asked: Floats | Ints, leaf: int, trees: int = _TREES
) -> Floats:
    known, targets, classes = probe.values(train), audited.corpus.targets[train], len(audited.corpus.labels)
    if probe.categorical:
        return looked_up(known.astype(np.int64), targets, asked.astype(np.int64), classes)
    drawn = min(len(train), _THREADS_PER_TREE)
    leaf = max(leaf, drawn // _MOST_LEAVES)
    forest = RandomForestClassifier(trees, min_samples_leaf=leaf, max_samples=drawn, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # a small dataset may have many labels
        forest.fit(known, targets)
    probabilities = np.zeros((len(asked), classes), np.float32)
    probabilities[:, np.unique(targets)] = forest.predict_proba(asked)
    return probabilities


def _scores(probe: ProbeInput, audited: ThreadTable, division: Division) -> dict[str, float]:
    corpus, classes = audited.corpus, len(audited.corpus.labels)
    likeliest, most_raised = [], []
    tasks = [Task(corpus.labels, audited.info.positive, metric=metric) for metric in ("macro_f1", "f1")]
    decided: dict[Task, list[Ints]] = {task: [] for task in tasks}
    for train, test in division.trials:
        leaf, held_out, on_held_out = _validation(probe, audited, train, test)
        probabilities = _probabilities(probe, audited, train, probe.values(test), leaf)
        likeliest.append(probabilities.argmax(axis=1))
        for task in tasks:  # by the models' rule, since a leaderboard sets them side by side
            threshold = choose_threshold(held_out, on_held_out, task) if task.is_binary else None
            decided[task].append(decide(probabilities, task, threshold))
        # A hint of a rare label may never make it the likeliest, and still be a shortcut to its F1.
        usual = np.maximum(np.bincount(corpus.targets[train], minlength=classes), 1)
        most_raised.append((probabilities / usual).argmax(axis=1))
    scored = np.concatenate([test for _, test in division.trials])
    targets, predicted = corpus.targets[scored], np.concatenate(likeliest)
    accuracy = interval(targets, predicted, audited.events[scored], classes)
    raised, for_macro_f1, for_f1 = (
        metrics.class_counts(metrics.confusion(targets, np.concatenate(each), classes))
        for each in (most_raised, *decided.values())
    )
    support = np.bincount(targets, minlength=classes)
    recalls = metrics.recall(*raised)[support > 0]
    return {
        "accuracy": accuracy.estimate,
        "low": accuracy.low,
        "high": accuracy.high,
        "chance": support.max() / len(targets),
        "macro_f1": metrics.f1(*for_macro_f1).mean(),
        "f1": metrics.f1(*for_f1)[corpus.labels.index(audited.info.positive)] if audited.info.positive else np.nan,
        "balanced_accuracy": recalls.mean(),
        "balanced_chance": 1 / len(recalls),
    }


def _remembered_p_value(probe: ProbeInput, audited: ThreadTable) -> float:
    """It does not depend on the split, and a report audits several splits of each dataset."""
    key = audited.info.digest, probe.name
    if key not in _P_VALUES:
        _P_VALUES[key] = _p_value(probe, audited)
    return _P_VALUES[key]


def _p_value(probe: ProbeInput, audited: ThreadTable) -> float:
    """Train on half of all events and test on the others, both ways: a test part alone has too few events to tell."""
    rng = np.random.default_rng(0)
    first, second = _halves(audited, rng)
    if not (len(first) and len(second)):
        return 1.0
    p_values = []
    for train, test in ((first, second), (second, first)):
        chosen = _even_sample(audited.corpus.targets[test], rng)
        # Leaves that span several events: learning single ones by heart only adds noise here.
        events = len(np.unique(audited.events[train]))
        leaf = min(len(train), _THREADS_PER_TREE) // max(events // _EVENTS_PER_LEAF, _FEWEST_LEAVES)
        probabilities = _probabilities(
            probe, audited, train, probe.values(test)[chosen], max(leaf, _SMALLEST_CONFIRMING_LEAF)
        )
        tested = test[chosen]
        p_values.append(prediction_p_value(probabilities, audited.corpus.targets[tested], audited.events[tested], rng))
    return 2 * min(p_values)


def _halves(audited: ThreadTable, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Blind to the labels, so that one half's say nothing of the other's."""
    threads = audited.distinct
    events = np.unique(audited.events[threads], return_inverse=True)[1]
    events = rng.permutation(events.max() + 1)[events]
    sizes = np.bincount(events)
    early = (2 * sizes.cumsum() - sizes < len(threads))[events]
    return threads[early], threads[~early]


def _even_sample(targets: Ints, rng: np.random.Generator) -> Ints:
    """Positions in `targets`, taken from each label in turn, so that rare labels are kept."""
    order = rng.permutation(len(targets))
    turns = pd.Series(targets[order]).groupby(targets[order]).cumcount().to_numpy()
    return order[np.argsort(turns, kind="stable")[:_MOST_TESTED_THREADS]]
