"""The recommended models: a blend of linear experts, each of which reads one aspect of a thread."""
