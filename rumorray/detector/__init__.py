"""Detectors: models that are trained once, saved as folders, and run on feeds of any size."""
