"""What users are told when there are too few rows for the clusters asked."""

import warnings


def check_enough_rows(n_rows: int, n_clusters: int | str) -> None:
    if not isinstance(n_clusters, str) and n_rows < n_clusters:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={n_clusters}.")


def warn_of_empty_clusters(
    n_empty: int, n_clusters: int, cut_short: bool, category: type[Warning], depth: int = 1
) -> None:
    """It starts with scikit-learn's words, which users' warning filters match."""
    if n_empty:
        duplicates = "Possibly due to duplicate points in X: it has too few distinct rows"
        warnings.warn(
            f"Number of distinct clusters ({n_clusters - n_empty}) found smaller than n_clusters "
            f"({n_clusters}). {'Perhaps max_iter is too low' if cut_short else duplicates}.",
            category,
            stacklevel=2 + depth,
        )
