"""Validated rows, and the kernels that measure distances on them."""
