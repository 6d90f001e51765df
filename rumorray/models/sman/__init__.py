"""SMAN: attention over publishers and spreaders, supervised by their credibility (Yuan et al., 2020)."""
