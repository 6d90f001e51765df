"""Fitting a fold, choosing its threshold and scoring it: the one path of `run`, `tune`, `nightly` and `train`."""

# Raise it when code that all models share changes their numbers: this package, deadlines, `augment`, the training loop.
REVISION = 1
