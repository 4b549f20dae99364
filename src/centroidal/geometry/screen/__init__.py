"""Rows and centres in a narrow type, and scores with a rigorous error bound."""
