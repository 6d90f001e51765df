"""Whether something goes with the labels by more than luck, given that the threads of an event are not independent.

Each question is asked twice. Between events, an event is one observation, however many threads it has. Within events,
threads are compared only with others of their own event, which tells something where labels were given post by post.
"""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from rumorray.data.arrays import Floats, Ints

# The chance that one family of checks raises a false alarm, however many things it tries.
FALSE_ALARM_RATE = 0.02

_MOST_SHUFFLES, _SHUFFLES_AT_ONCE = 10_000, 250
_ENOUGH_EXCEEDANCES = 10


def membership(groups: Ints, count: int | None = None) -> sparse.csr_array:
    """Ones, in a row a thread and a column a group."""
    shape = (len(groups), count or int(groups.max(initial=0)) + 1)
    return sparse.csr_array(
        (np.ones(len(groups), np.float32), groups.astype(np.int32), np.arange(len(groups) + 1, dtype=np.int32)),
        shape=shape,
    )


def tail_bound(hits: Floats, trials: Floats, rate: Floats) -> Floats:
    """Hoeffding's bound on the chance of so many hits. Hits may be fractions, and drawn without replacement."""
    rate = np.clip(np.asarray(rate, np.float64), 1e-12, 1 - 1e-12)
    share = np.clip(hits / np.maximum(trials, 1), rate, 1)
    bound: Floats = np.exp(-trials * (rel_entr(share, rate) + rel_entr(1 - share, 1 - rate)))
    return bound


def presence_p_values(present: sparse.csr_array, labels: Ints, targets: Ints, events: Ints) -> Floats:
    """For each column of `present` (a row a thread), that it goes with its entry in `labels` only by luck."""
    by_event = membership(np.unique(events, return_inverse=True)[1]).T.tocsr()
    truth = membership(targets, int(max(targets.max(), labels.max())) + 1)
    mixes = sparse.diags_array(1 / by_event.sum(axis=1)) @ by_event @ truth
    counts = by_event @ present

    def under_own_label(cases: sparse.csr_array, weights: sparse.csr_array) -> Floats:
        return np.asarray((cases.T @ weights).tocsr()[np.arange(len(labels)), labels])

    between = tail_bound(under_own_label(counts > 0, mixes), (counts > 0).sum(axis=0), mixes.mean(axis=0)[labels])
    threads = present.sum(axis=0)
    expected = under_own_label(counts, mixes) / np.maximum(threads, 1)
    within = tail_bound(under_own_label(present, truth), threads, expected)
    return np.asarray(np.minimum(2 * np.minimum(between, within), 1))


def prediction_p_value(probabilities: Floats, targets: Ints, events: Ints, rng: np.random.Generator) -> float:
    """That predictions (a row a thread) match the labels only by luck. The cost is quadratic in the threads."""
    events = np.unique(events, return_inverse=True)[1]
    truth = np.eye(probabilities.shape[1])[targets]
    sizes = np.bincount(events)[:, None]
    guesses, mixes = (membership(events).T @ values / sizes for values in (probabilities, truth))
    # A large event says more than a small one, but not in proportion.
    weights = np.sqrt(sizes)
    centred = weights * (guesses - np.average(guesses, axis=0, weights=weights[:, 0]))
    between = _shuffled(centred @ mixes.T, np.zeros(len(sizes), np.int64), rng)
    mixed = np.flatnonzero(mixes.max(axis=1)[events] < 1)
    if not len(mixed):
        return between
    mixed = mixed[np.argsort(events[mixed], kind="stable")]
    return min(2 * min(between, _shuffled(probabilities[mixed] @ truth[mixed].T, events[mixed], rng)), 1.0)


def _shuffled(agreement: Floats, strata: Ints, rng: np.random.Generator) -> float:
    """How often pairing rows with columns at random, within sorted strata, agrees as well as the diagonal does.

    It stops once that has happened often enough to tell (Besag and Clifford 1991).
    """
    rows = np.arange(len(strata))
    observed = agreement.trace() - 1e-6  # ties count, despite rounding
    exceedances = shuffles = 0
    while exceedances < _ENOUGH_EXCEEDANCES and shuffles < _MOST_SHUFFLES:
        columns = np.argsort(strata + rng.random((_SHUFFLES_AT_ONCE, len(rows))), axis=1)
        exceedances += int((agreement[rows, columns].sum(axis=1) >= observed).sum())
        shuffles += _SHUFFLES_AT_ONCE
    return (exceedances + 1) / (shuffles + 1)
