"""Bi-directional graph convolution (Bian and others, 2020)."""
