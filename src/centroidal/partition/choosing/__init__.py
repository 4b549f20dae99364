"""The record of a choice of k, at the path that pickles name. `selection/` makes the choice."""
