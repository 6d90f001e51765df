"""Stacking: a logistic model on the members' out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from rumorray.data.arrays import Floats, Ints
from rumorray.models.state import Array

# Spreads of the priors. With few events, held-out scores are too noisy to say which member is better.
_COMMON_SPREAD, _OWN_SPREAD, _OFFSET_SPREAD = 1.0, 0.3, 3.0


@dataclass(frozen=True, eq=False)
class Stacker:
    shares: Array  # of each member
    offsets: Array  # of each label

    @classmethod
    def fit(cls, scores: Floats, targets: Ints, weights: Floats, prior: Floats) -> "Stacker":
        """From scores as threads by labels by members. `prior` is each member's weight before the data is seen."""
        _, classes, members = scores.shape
        goals = np.eye(classes)[targets]
        spreads = np.repeat([_COMMON_SPREAD, _OWN_SPREAD, _OFFSET_SPREAD], [1, members, classes])

        def stacker_at(point: Floats) -> "Stacker":
            common, own, offsets = np.split(point * spreads, [1, 1 + members])
            return cls(classes * prior / prior.sum() * np.exp(common + own), offsets)

        def loss_and_slope(point: Floats) -> tuple[float, Floats]:
            stacker = stacker_at(point)
            logs = log_softmax(scores @ stacker.shares + stacker.offsets, axis=1)
            errors = (np.exp(logs) - goals) * weights[:, None]
            by_share = np.tensordot(errors, scores, 2) * stacker.shares
            slope = np.concatenate([[by_share.sum()], by_share, errors.sum(axis=0)]) * spreads
            return point @ point / 2 - weights @ (logs * goals).sum(axis=1), point + slope

        bounds = [(-8 / spread, 8 / spread) for spread in spreads]  # a first step may overshoot, and overflow
        best = minimize(loss_and_slope, np.zeros(len(spreads)), jac=True, bounds=bounds).x
        return stacker_at(best)

    def probabilities(self, scores: Floats) -> Floats:
        probabilities: Floats = softmax(scores @ self.shares + self.offsets, axis=1)
        return probabilities
