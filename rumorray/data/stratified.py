"""A stratified group split. Unlike scikit-learn's `StratifiedGroupKFold`, it gives parts of unequal sizes."""

from collections.abc import Sequence

import numpy as np

from rumorray.data.arrays import Floats, Ints

_MOST_ATTEMPTS = 6
_GROUPS_IN_ALL_ATTEMPTS = 5_000  # with many groups, the first attempt is already even


def stratified_group_split(groups: Ints, targets: Ints, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    """A part for each thread, the same for all of a group. Given as many groups as parts, none is empty."""
    groups = np.unique(groups, return_inverse=True)[1]
    targets = np.unique(targets, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, targets.max() + 1))
    np.add.at(counts, (groups, targets), 1)
    quotas = np.outer(np.divide(shares, sum(shares)), counts.sum(axis=0))
    attempts = np.clip(_GROUPS_IN_ALL_ATTEMPTS // len(counts), 1, _MOST_ATTEMPTS)
    _, parts = min((_attempt(counts, quotas, rng) for _ in range(attempts)), key=lambda attempt: attempt[0])
    return parts[groups]


def _attempt(counts: Floats, quotas: Floats, rng: np.random.Generator) -> tuple[float, Ints]:
    """One greedy assignment, with its chi-squared distance from the quotas."""
    sizes = counts.sum(axis=1)
    parts = np.full(len(counts), -1)
    filled = np.zeros_like(quotas)
    # Large groups tend to go first, so that small ones can even things out; the jitter lets seeds differ.
    order = np.argsort(-sizes * rng.lognormal(size=len(sizes)))
    for group in order[sizes[order] > 1]:
        parts[group] = ((2 * filled + counts[group]) / quotas @ counts[group]).argmin()
        filled[parts[group]] += counts[group]
    for label in range(counts.shape[1]):
        singles = rng.permutation(np.flatnonzero((sizes == 1) & (counts[:, label] == 1)))
        if len(singles):
            wanted = np.maximum(quotas[:, label] - filled[:, label], 0).cumsum()
            parts[singles] = np.searchsorted(wanted / wanted[-1], (np.arange(len(singles)) + 0.5) / len(singles))
    for empty in np.setdiff1d(np.arange(len(quotas)), parts):
        spare = np.flatnonzero(np.bincount(parts)[parts] > 1)
        if len(spare):
            parts[spare[sizes[spare].argmin()]] = empty
    found = np.zeros_like(quotas)
    np.add.at(found, parts, counts)
    return float(((found - quotas) ** 2 / quotas).sum()), parts
