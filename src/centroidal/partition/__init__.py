"""Seeding and the Lloyd loop."""
