"""Nearest centres for dense Euclidean rows that are used once, in one pass over their memory."""
