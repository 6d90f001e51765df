"""The top-down recursive neural network (Ma, Gao and Wong, 2018)."""
