"""A member: a ridge regression from one aspect of a thread to its label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.models.state import Array

_LEAST_SPREAD = 0.05  # of the usual column's; a column that never varies would otherwise pass on rounding errors


@dataclass(frozen=True, eq=False)
class Reading:
    """One aspect of some threads."""

    rows: Floats | sparse.csr_array
    trust: Floats  # from 0, for a thread that lacks the aspect, to 1
    is_scaled: bool = True  # else the columns have units of their own

    def where(self, threads: Mask) -> "Reading":
        return Reading(self.rows[threads], self.trust[threads], self.is_scaled)


@dataclass(frozen=True, eq=False)
class Member:
    slopes: Array  # columns by labels
    offsets: Array

    @classmethod
    def fit(cls, reading: Reading, targets: Ints, weights: Floats, classes: int, penalty: float) -> Self:
        from sklearn.linear_model import Ridge  # a saved model starts a second sooner without

        weights = weights * reading.trust
        if not weights.any() or not reading.rows.shape[1]:
            return cls(np.zeros((reading.rows.shape[1], classes), np.float32), np.zeros(classes, np.float32))
        rows, goals, weights = reading.rows[weights > 0], np.eye(classes)[targets[weights > 0]], weights[weights > 0]
        # Centred on the threads that have the aspect, so that having it says nothing.
        goals -= np.average(goals, axis=0, weights=weights)
        scales = np.ones(rows.shape[1], np.float32)
        if not reading.is_scaled:
            scales = unit_scales(rows)
            rows = rows * scales
        # The goals add up to nothing, so the last follows from the others.
        ridge = Ridge(penalty, tol=1e-3, copy_X=False).fit(rows, goals[:, :-1].astype(np.float32), weights)
        with_last = np.hstack([np.eye(classes - 1), -np.ones((classes - 1, 1))]).astype(np.float32)
        slopes = (ridge.coef_.reshape(classes - 1, -1) * scales).T
        return cls(slopes @ with_last, np.atleast_1d(ridge.intercept_) @ with_last)

    def decision_function(self, reading: Reading) -> Floats:
        """Threads by labels: how much likelier than usual each label is."""
        scores: Floats = (reading.rows @ self.slopes + self.offsets) * reading.trust[:, None]
        return scores


def unit_scales(rows: Floats) -> Floats:
    """Factors that give all columns one spread, and a centred row a length of about 1."""
    spreads = rows.std(axis=0)
    scales: Floats = 1 / ((spreads + (_LEAST_SPREAD * spreads.mean() or 1)) * len(spreads) ** 0.5)
    return scales
