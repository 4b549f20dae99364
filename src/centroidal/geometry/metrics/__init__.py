"""A file for each kind of rows other than dense Euclidean ones."""
