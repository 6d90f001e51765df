"""Shortcut probes: small models that see no content, and so should do no better than chance."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from rumorray.analysis.audit.clues import Clue, clues
from rumorray.analysis.audit.division import Division
from rumorray.analysis.audit.significance import FALSE_ALARM_RATE, membership, prediction_p_value
from rumorray.analysis.audit.subject import Subject
from rumorray.analysis.intervals import interval
from rumorray.data.arrays import Floats, Ints
from rumorray.data.metrics import class_f1, confusion

_SMALLEST_LEAD = 0.05  # over chance; on enough threads, leads too small to matter are significant
_TREES, _THREADS_PER_TREE = 32, 10_000
_LEAF_SIZES, _TRIAL_TREES, _TRIAL_THREADS = (1, 5, 25), 8, 2_000
_EVENTS_PER_LEAF, _SMALLEST_CONFIRMING_LEAF = 4, 5
_FEWEST_LEAVES, _MOST_LEAVES = 12, 500
_MOST_TESTED_THREADS = 1_500
_P_VALUES: dict[tuple[str, str], float] = {}


def probe_table(subject: Subject, division: Division) -> pd.DataFrame:
    """Each probe's scores on the split, and whether it has found a shortcut."""
    tried = clues(subject) if division.trials else []
    rows: list[dict[str, object]] = []
    for clue in tried:
        scores = _scores(clue, subject, division)
        lead = max(scores["accuracy"] - scores["chance"], scores["balanced_accuracy"] - scores["balanced_chance"])
        p_value = min(len(tried) * _remembered_p_value(clue, subject), 1.0) if lead >= _SMALLEST_LEAD else np.nan
        names = {"name": clue.name, "title": clue.title, "part": division.scored_part}
        rows.append({**names, **scores, "p_value": p_value, "shortcut": p_value <= FALSE_ALARM_RATE})
    return pd.DataFrame(rows)


def looked_up(known: Ints, targets: Ints, asked: Ints, classes: int) -> Floats:
    """The labels' shares in each asked category, with the overall shares counted as one more thread."""
    categories = int(max(known.max(), asked.max())) + 1
    counts = (membership(known, categories).T @ membership(targets, classes)).tocsr()[asked].toarray()
    counts += np.bincount(targets, minlength=classes) / len(targets)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _chosen_leaf(clue: Clue, subject: Subject, train: Ints, test: Ints) -> int:
    """The leaf size with the best Brier score on a quarter of train, held out by event unless the split mixes them."""
    rng = np.random.default_rng(0)
    threads = rng.permutation(train)[:_TRIAL_THREADS]
    mixed = np.isin(subject.events[test], subject.events[train]).mean() > 0.5
    groups = np.unique(threads if mixed else subject.events[threads], return_inverse=True)[1]
    held_out = rng.permutation(groups.max() + 1)[groups] % 4 == 0
    if clue.categorical or held_out.all():
        return _LEAF_SIZES[0]
    truth = np.eye(len(subject.corpus.labels))[subject.corpus.targets[threads[held_out]]]
    predict = partial(_probabilities, clue, subject, threads[~held_out], clue.values(threads[held_out]))
    return min(_LEAF_SIZES, key=lambda leaf: float(((predict(leaf, _TRIAL_TREES) - truth) ** 2).sum()))


def _probabilities(
    clue: Clue, subject: Subject, train: Ints, asked: Floats | Ints, leaf: int, trees: int = _TREES
) -> Floats:
    known, targets, classes = clue.values(train), subject.corpus.targets[train], len(subject.corpus.labels)
    if clue.categorical:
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


def _scores(clue: Clue, subject: Subject, division: Division) -> dict[str, float]:
    corpus, classes = subject.corpus, len(subject.corpus.labels)
    likeliest, most_raised = [], []
    for train, test in division.trials:
        probabilities = _probabilities(
            clue, subject, train, clue.values(test), _chosen_leaf(clue, subject, train, test)
        )
        likeliest.append(probabilities.argmax(axis=1))
        # A clue to a rare label may never make it the likeliest, and still be a shortcut to its F1.
        usual = np.maximum(np.bincount(corpus.targets[train], minlength=classes), 1)
        most_raised.append((probabilities / usual).argmax(axis=1))
    scored = np.concatenate([test for _, test in division.trials])
    targets, predicted = corpus.targets[scored], np.concatenate(likeliest)
    accuracy = interval(targets, predicted, subject.events[scored], classes)
    support, f1 = np.bincount(targets, minlength=classes), class_f1(confusion(targets, predicted, classes))
    recalls = confusion(targets, np.concatenate(most_raised), classes).diagonal()[support > 0] / support[support > 0]
    return {
        "accuracy": accuracy.estimate,
        "low": accuracy.low,
        "high": accuracy.high,
        "chance": support.max() / len(targets),
        "macro_f1": f1.mean(),
        "f1": f1[corpus.labels.index(subject.info.positive)] if subject.info.positive else np.nan,
        "balanced_accuracy": recalls.mean(),
        "balanced_chance": 1 / len(recalls),
    }


def _remembered_p_value(clue: Clue, subject: Subject) -> float:
    """It does not depend on the split, and a report audits several splits of each dataset."""
    key = subject.info.digest, clue.name
    if key not in _P_VALUES:
        _P_VALUES[key] = _p_value(clue, subject)
    return _P_VALUES[key]


def _p_value(clue: Clue, subject: Subject) -> float:
    """Train on half of all events and test on the others, both ways: a test part alone has too few events to tell."""
    rng = np.random.default_rng(0)
    first, second = _halves(subject, rng)
    if not (len(first) and len(second)):
        return 1.0
    p_values = []
    for train, test in ((first, second), (second, first)):
        chosen = _even_sample(subject.corpus.targets[test], rng)
        # Leaves that span several events: learning single ones by heart only adds noise here.
        events = len(np.unique(subject.events[train]))
        leaf = min(len(train), _THREADS_PER_TREE) // max(events // _EVENTS_PER_LEAF, _FEWEST_LEAVES)
        probabilities = _probabilities(
            clue, subject, train, clue.values(test)[chosen], max(leaf, _SMALLEST_CONFIRMING_LEAF)
        )
        tested = test[chosen]
        p_values.append(prediction_p_value(probabilities, subject.corpus.targets[tested], subject.events[tested], rng))
    return 2 * min(p_values)


def _halves(subject: Subject, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Blind to the labels, so that one half's say nothing of the other's."""
    threads = subject.distinct
    events = np.unique(subject.events[threads], return_inverse=True)[1]
    events = rng.permutation(events.max() + 1)[events]
    sizes = np.bincount(events)
    early = (2 * sizes.cumsum() - sizes < len(threads))[events]
    return threads[early], threads[~early]


def _even_sample(targets: Ints, rng: np.random.Generator) -> Ints:
    """Positions in `targets`, taken from each label in turn, so that rare labels are kept."""
    order = rng.permutation(len(targets))
    turns = pd.Series(targets[order]).groupby(targets[order]).cumcount().to_numpy()
    return order[np.argsort(turns, kind="stable")[:_MOST_TESTED_THREADS]]
