"""The search by swaps and single-row moves, in one kernel, for centres that follow from sums."""
