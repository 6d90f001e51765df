"""Random forests on how much and how long a post spread (Table 4 of Wu and Hooi, 2022)."""
