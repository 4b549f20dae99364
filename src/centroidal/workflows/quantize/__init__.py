"""Palettes for pictures, and codebooks for vectors."""
