"""The labels that a score is given."""

import numpy as np
from numpy.typing import ArrayLike

from centroidal.runtime.arrays import Array

LABEL_OPTIONS = """
X : array-like or sparse matrix of shape (n_samples, n_features)
    The rows that were clustered.
labels : array-like of shape (n_samples,)
    Numbers or text. Every distinct value is a cluster, -1 included.
"""


def check_labels(labels: ArrayLike, n_rows: int) -> Array:
    """Each row's cluster, numbered from 0."""
    given = np.asarray(labels)
    if given.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"labels has shape {given.shape}, but X has {n_rows} rows.")
    names, codes = np.unique(given.ravel(), return_inverse=True)
    if not 1 < len(names) < n_rows:
        raise ValueError(
            f"Number of labels is {len(names)}. Valid values are 2 to n_samples - 1 (inclusive)."
        )
    return codes
