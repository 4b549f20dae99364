"""Nearest centres, and the bounds that skip work."""
