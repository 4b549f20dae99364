"""A segmentation as one SELECT, which labels a table's rows inside a database."""
