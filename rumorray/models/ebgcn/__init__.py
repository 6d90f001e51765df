"""EBGCN: BiGCN with learned edge weights (Wei and others, 2021)."""
