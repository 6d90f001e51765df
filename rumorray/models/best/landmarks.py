"""Nyström's method: rows on which a ridge regression is one with a Gaussian kernel, at a cost linear in the threads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from rumorray.data.arrays import Floats
from rumorray.models.best.member import unit_scales
from rumorray.models.state import Array

_JITTER = 1e-3  # near-duplicate posts would otherwise make the kernel singular
_HEIGHT = 3**0.5  # the kernel is smooth, and needs a third of the penalty that terms do


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Some training vectors. If they are all of them, the regression is exact."""

    centre: Array
    scales: Array
    points: Array
    whitening: Array

    @classmethod
    def learn(cls, vectors: Floats, most: int) -> Self:
        centre, scales = vectors.mean(axis=0), unit_scales(vectors)
        points = (vectors[np.random.default_rng(0).permutation(len(vectors))[:most]] - centre) * scales
        among = _kernel(points, points).astype(np.float64) + _JITTER * np.eye(len(points))
        whitening, _ = linalg.lapack.dtrtri(linalg.cholesky(among, overwrite_a=True))
        return cls(centre, scales, points, np.ascontiguousarray(_HEIGHT * whitening, np.float32))

    def rows(self, vectors: Floats) -> Floats:
        similarities = _kernel((vectors - self.centre) * self.scales, self.points)
        # In place, and at half the cost of a full product, since the whitening is triangular.
        rows: Floats = linalg.blas.strmm(1.0, self.whitening.T, similarities.T, lower=True, overwrite_b=True).T
        return rows


def _kernel(these: Floats, those: Floats) -> Floats:
    """exp(-|a - b|² / 2)"""
    logs = these @ those.T
    logs -= np.square(these).sum(axis=1, keepdims=True) / 2
    logs -= np.square(those).sum(axis=1) / 2
    return np.exp(logs, out=logs)
