"""The clustering methods that a table can be given to, a file for each."""
