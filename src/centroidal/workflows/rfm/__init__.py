"""Segments of customers, from their transactions."""
