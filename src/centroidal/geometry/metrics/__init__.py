"""A file for each metric and for sparse storage. `geometry/checking.py` imports them all."""
