"""Posts and threads: their schema, sources, splits and text."""
