"""k-medoids: clusters whose centres are rows, for any distance."""
