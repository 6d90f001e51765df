"""Scores and predictions, kept as immutable Parquet files."""
