"""Scores from true and predicted class numbers."""

import numpy as np

from rumorray.data.arrays import Floats, Ints


def confusion(targets: Ints, predicted: Ints, classes: int) -> Ints:
    """Counts by true class (row) and predicted class (column)."""
    return np.bincount(targets * classes + predicted, minlength=classes**2).reshape(classes, classes)


def accuracy(counts: Ints | Floats) -> Floats:
    """From confusion matrices on the last two axes."""
    return np.asarray(np.trace(counts, axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1)))


def class_f1(counts: Ints | Floats) -> Floats:
    """Each class's F1, from confusion matrices on the last two axes. A class never seen or predicted has 0."""
    claimed = counts.sum(axis=-1) + counts.sum(axis=-2)
    return np.asarray(2 * np.diagonal(counts, axis1=-2, axis2=-1) / np.where(claimed > 0, claimed, 1))


def macro_f1(counts: Ints | Floats) -> Floats:
    return np.asarray(class_f1(counts).mean(axis=-1))
