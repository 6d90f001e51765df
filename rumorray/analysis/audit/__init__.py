"""Finding the shortcuts, leaks and doubtful labels of a dataset."""
