"""RAGCL: graph contrastive learning on reply trees, with views drawn by centrality (Cui and Jia, 2024)."""
