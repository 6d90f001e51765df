"""The one torch training loop, and the fast kernels that models share."""
