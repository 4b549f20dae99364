"""Tables of distances between rows."""
