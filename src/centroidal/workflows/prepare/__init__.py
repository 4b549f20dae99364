"""From a table to a matrix: roles, scales, gaps, categories and coordinates."""
