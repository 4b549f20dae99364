"""Which k, and whether the clusters are real."""
