"""What stored results and datasets say."""
