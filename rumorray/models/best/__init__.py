"""The recommended models: stacked ridge regressions, each of which reads one aspect of a thread."""
