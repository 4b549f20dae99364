"""Who moved between the segments of two runs."""
