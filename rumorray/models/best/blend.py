"""From the experts' votes to probabilities, learned on events that the voting experts had not seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, softmax

from rumorray.data.arrays import Floats, Ints
from rumorray.models.contract import Task
from rumorray.models.state import Array
from rumorray.models.threshold import choose_threshold

# Spreads of the priors. With few events, held-out votes are too noisy to say which expert is better.
_COMMON_SPREAD, _OWN_SPREAD, _OFFSET_SPREAD = 1.0, 0.3, 3.0


@dataclass(frozen=True, eq=False)
class Blend:
    shares: Array  # of each expert
    offsets: Array  # of each label

    @classmethod
    def fit(cls, votes: Floats, targets: Ints, weights: Floats, standing: Floats, task: Task) -> "Blend":
        """From held-out votes, as threads by labels by experts. `standing` is each expert's share beforehand."""
        _, classes, experts = votes.shape
        goals = np.eye(classes)[targets]
        spreads = np.repeat([_COMMON_SPREAD, _OWN_SPREAD, _OFFSET_SPREAD], [1, experts, classes])

        def blend_at(point: Floats) -> "Blend":
            common, own, offsets = np.split(point * spreads, [1, 1 + experts])
            return cls(classes * standing / standing.sum() * np.exp(common + own), offsets)

        def loss_and_slope(point: Floats) -> tuple[float, Floats]:
            blend = blend_at(point)
            logs = log_softmax(votes @ blend.shares + blend.offsets, axis=1)
            errors = (np.exp(logs) - goals) * weights[:, None]
            by_share = np.tensordot(errors, votes, 2) * blend.shares
            slope = np.concatenate([[by_share.sum()], by_share, errors.sum(axis=0)]) * spreads
            return point @ point / 2 - weights @ (logs * goals).sum(axis=1), point + slope

        bounds = [(-8 / spread, 8 / spread) for spread in spreads]  # a first step may overshoot, and overflow
        best = minimize(loss_and_slope, np.zeros(len(spreads)), jac=True, bounds=bounds).x
        return blend_at(best)._aimed(votes, targets, task)

    def _aimed(self, votes: Floats, targets: Ints, task: Task) -> Self:
        """For two labels, moved so that the likelier one is the best answer by the task's metric."""
        # Calibrated probabilities are already aimed at accuracy.
        threshold = None if task.metric == "accuracy" else choose_threshold(self.probabilities(votes), targets, task)
        if threshold is None:
            return self
        is_positive = np.array([label == task.positive for label in task.labels])
        return replace(self, offsets=self.offsets - logit(threshold) * is_positive)

    def probabilities(self, votes: Floats) -> Floats:
        probabilities: Floats = softmax(votes @ self.shares + self.offsets, axis=1)
        return probabilities
