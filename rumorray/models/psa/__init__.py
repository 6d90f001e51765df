"""RootText, MeanText and Publisher Style Aggregation (Wu and Hooi, 2022)."""
