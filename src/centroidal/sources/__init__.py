"""Where rows live. A source answers the Lloyd loop with per-cluster totals."""
